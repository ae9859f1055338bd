"""Recognising what a file holds, and reading chat logs and sheets."""
