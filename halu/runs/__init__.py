"""The run folder, and one user loaded from it.

Recording, judging and reporting each store their result in the run folder, and each can be redone without the step
before. A folder can hold the verdicts of several judges. `--judge` chooses among them, and the default is the judge
that finished last.

```text
manifest.json                 the format version, data hash, system, settings, judges and library versions
users/0001/gold.jsonl         the user's data, so that the run opens without the data set
users/0001/attempt-1/
    events.jsonl              every call with its time, store listings as differences, and an end mark
    answers.jsonl             a shared reader's answers
    verdicts-JUDGE-HASH.jsonl one judge's verdicts
repeats/ sweep/ control/      child runs
whatif/JUDGE-HASH/            a child run with the repaired questions of `halu whatif`
replaced/                     earlier runs that --fresh moved aside
work/1/                       the `workdir` of an instance of the system
cache/                        derived tables and figures, which are safe to delete
```

halu's own files outside the cache are UTF-8, and the `.jsonl` files are only appended to. An `add` is logged before
it is sent. A torn last line is passed over, and only an attempt with its end mark counts. A lock keeps a second
writer out, while reading is always allowed. The folder holds the conversations' text, so treat it as you treat the
data.
"""
