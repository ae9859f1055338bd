"""Readers answer a question from the memories that a search returned."""
