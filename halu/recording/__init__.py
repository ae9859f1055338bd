"""Driving a memory system through a data set, and answering from what it found."""
