"""Public benchmarks, a package each. `contract` says what one is, and `registry` lists them."""
