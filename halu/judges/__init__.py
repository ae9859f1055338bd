"""Judges read text and give a label."""
