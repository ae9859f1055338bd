"""The run folder, and the passes that fill it: recording, reading and judging."""
