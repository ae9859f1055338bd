"""Results as people and programs read them.

`--redact` keeps out the text of conversations, facts, questions, answers and memories, and the system's error
messages. Labels, counts, dates and ids stay, as do the names of types, the data set and the system. The run folder
itself still holds all of the text.
"""
