"""Users' own classes: systems, judges and readers. Finding them, calling them, and telling when they changed."""
