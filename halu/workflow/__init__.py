"""A run from start to end: records its users, and takes each through answering, judging and tabulating."""
