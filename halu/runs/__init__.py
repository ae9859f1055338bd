"""The run folder, and one user loaded from it."""
