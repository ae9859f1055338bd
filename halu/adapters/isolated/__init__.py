"""`--python PATH`: an adapter in a process of its own, under an interpreter that need not have halu."""
