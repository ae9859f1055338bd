"""Judges read text and give a label. Everything after them only counts."""
