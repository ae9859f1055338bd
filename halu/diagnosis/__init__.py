"""From verdicts to causes and kinds of failure."""
