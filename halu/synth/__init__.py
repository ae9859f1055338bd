"""Generates data sets whose gold is exact, from a seed and with no model."""
