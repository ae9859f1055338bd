"""Finds the faulty rows of a memory store, with no gold.

Rows with the same text are read once. For each row, halu chooses up to two later rows that may end it, and one
earlier row that it may repeat. It goes by an embedding, and by a list of attributes that a person has only one of,
such as a town or a job. The judge reads only those pairs. Under halu's own judges the wording is weighed beside the
verdict, while an LLM's verdict stands alone. A row that tells of one occasion is not outdated, unless a later row
gives the same attribute, such as a town.

With logs, the judge first reads the sentences that share a row's words. It reads more turns only if those do not
state the row. A date that the store worked out from "on Saturday" counts as said, and a part that the user only
played does not.

`unanchored` and `not_a_fact` are found by English word rules, and are not measured in other languages. The rules
that help with conflicts are English too, so `--judge multilingual` misses more of them. `--judge lexical` suits
only stores that keep the user's own words.
"""
