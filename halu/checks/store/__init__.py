"""Finds the faulty rows of a memory store, with no gold."""
