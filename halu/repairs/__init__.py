"""What a fix would win: failed questions, asked again with one stage's faults repaired from the gold."""
