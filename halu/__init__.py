"""Find the stage at which an AI memory system fails."""
