"""Checks of a judge against labelled cases."""
