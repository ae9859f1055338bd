"""The health check of a memory system."""
