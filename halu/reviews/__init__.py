"""A reviewer's labels: which cases to ask about, the sheet, and the figures that the labels correct."""
