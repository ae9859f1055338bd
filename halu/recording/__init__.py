"""Driving a memory system through a data set, and answering from what it found.

Each user is recorded under an id that was never used before. For each session, in the order of the file, halu does
this:

1. It calls `add`, then `wait`, and lists the store.
2. It asks the session's questions. Each result is cut to `--k` memories and `--context-chars` characters, and the
   memory that crosses that budget is cut short.
3. It probes each of the session's updates, which means that it searches for the text of the new fact. Probes come
   last because their queries give the gold away.

At the end of the history, every update that still holds is probed again. A shared reader answers after recording,
so its outage never costs a recording.

If every search or every answer of a user has failed, halu asks a neutral question until one works or the user is
given up as unfinished. So an outage is never scored, however short the history.
"""
