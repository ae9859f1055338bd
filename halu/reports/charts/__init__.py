"""The charts. `catalogue` lists them, and `canvas` lays them out.

- With the extractive reader, `qa.ceiling` takes the place of `qa.correct`. If some run lacks `update.accuracy`, as
  with imported verdicts, `update.correct` stands in for it in all runs.
- Whiskers are 95% intervals. Two may overlap although the difference is real, so use `halu compare`, which pairs
  the items.
- What was not measured is never drawn as zero. An empty chart is skipped, with its reason on standard error. If
  every chart is skipped, the exit code is 3.
- Extraction is orange, update pink, retrieval light blue, answering red and isolation dark blue, from Okabe and
  Ito's palette for colour-blind readers. Whatever has a colour also has a label or a pattern.
"""
