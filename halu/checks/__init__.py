"""Checks of a memory system, of a data set and of a judge."""
