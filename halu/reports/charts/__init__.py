"""The charts. `catalogue` lists them, and `canvas` lays them out."""
