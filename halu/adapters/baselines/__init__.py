"""Memory systems that need no key, to compare a product with."""
