"""The shared rules that know English: dates, amounts, tense, person, and how people decline."""
