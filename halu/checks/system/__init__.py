"""The health check of a memory system.

Each probe tries one small case, in English, so a pass shows only that the fault did not appear there. A system
that uses an LLM can decide differently from one check to the next, so read the evidence.
"""
