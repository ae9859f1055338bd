"""Generates data sets whose gold is exact, from a seed and with no model.

halu makes its own data sets from a seed, with no model and no download. The facts are decided first and put into
words afterwards, so the gold is exact: each point has its value, its interval and the turns that say it. Everyone
in them is fictional.

```sh
halu run --dataset synthetic:demo --system bm25 --out runs/demo
halu data generate --preset medium --users 5 --seed 7 --out medium.jsonl
```

`--dataset` takes `synthetic:PRESET[:SEED]`. `--users N` scales any preset, and a user is the same however many
there are. `long` is `medium`, message for message, with unscored sessions of chat in between. A preset and a seed
give the same bytes on every supported Python and in any locale, and the generator's version goes up whenever its
output changes.
"""
