"""The HTML pages: each is one file that asks for nothing from anywhere.

`halu report RUN --format html --out FILE` writes one file that works offline. Its Content-Security-Policy forbids
every request, and any script but its own. It has the diagnosis, the charts with their numbers, the figures with
their definitions, and a list of every failure. A click on a row, or Enter on its id, opens the *story* that
`halu explain` prints. Escape or Back closes it.

The search finds rows that hold all of its words in the id, in a label, or in the first 240 characters of a text. It
ignores case, accents, and the shape of quotes and dashes.

The page of `halu compare` lists the items that changed, and opens the baseline's story beside the run's. A baseline
file has no stories, and gives no headline.
"""
