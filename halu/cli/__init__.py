"""Thin commands over halu.api."""
