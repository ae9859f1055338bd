"""Adapters for memory products, a file each. A product's SDK is imported only when its adapter is built."""
