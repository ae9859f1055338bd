"""The English rules of `lexical` and `local@1`. They are frozen, since baselines of version 1 rest on them."""
