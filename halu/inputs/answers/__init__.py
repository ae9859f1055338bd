"""Files of a system's answers to a data set's questions, as anybody's evaluation script writes them.

`halu import` makes a run from the answers that an evaluation script wrote, to the questions of any data set.

```sh
halu import results.json --dataset locomo --out runs/theirs
halu judge runs/theirs
```

The file is JSON or a sheet. Its rows may be grouped by user and wrapped in a summary, and several JSON files can be
joined with `cat`.
"""
