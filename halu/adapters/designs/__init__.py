"""Published memory designs, written anew on one set of retrieval parts. docs/designs.md describes them."""
