"""The charts. `catalogue` lists them, and `sheet` lays them out."""
