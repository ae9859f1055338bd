"""The judge that asks an LLM, a session at a time."""
