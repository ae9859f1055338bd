"""Words, sentences and time stamps. `english` holds the rules that know the language."""
