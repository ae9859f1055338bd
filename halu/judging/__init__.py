"""Which verdicts a run needs, and getting them."""
