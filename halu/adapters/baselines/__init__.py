"""Memory systems that need no key, to compare a product with.

A baseline is a simple system that needs no key. Run one beside your own to see what the same data, reader and
judge give with little or no memory.
"""
