"""Conversations out of inputs and outputs: Langfuse, LangSmith, OpenTelemetry, and plain lists of pairs."""
