"""The gold: histories, sessions, points and their validity, questions."""
