"""A benchmark's result files, into and out of a run."""
