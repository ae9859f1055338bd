"""What a fix would win: failed questions, asked again with one stage's faults repaired from the gold.

A count of causes does not say what a fix is worth, because one question can have two faults. `halu whatif RUN`
repairs each failed question's recorded context from the gold, one stage at a time, and has it answered and judged
again. It reports the questions that each stage wins back, and those that need two fixes. With the extractive
reader, and for an imported run, it works on `qa.ceiling`.

- It never writes to the memory. If the system is the reader, halu builds it again and calls only `answer`. It loads
  the adapter's file from the path in the manifest, so give `--system` if the file has moved or the run came from
  someone else.
- The results are kept in `RUN/whatif/`, and the same command resumes.
- A repair assumes that the later stages then do their part. The gold's own words always pass, so a fact that the
  judge wrongly missed counts as a win for extraction.
"""
