"""Reading English without a model: words, sentences, dates, values."""
