"""Drafts memory points and questions from raw conversations, with an LLM."""
