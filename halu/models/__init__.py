"""The OpenAI-compatible client and the local encoders."""
