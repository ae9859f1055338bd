"""The contract that a memory system meets, and the systems that come with halu."""
