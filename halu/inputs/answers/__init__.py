"""Files of a system's answers to a data set's questions, as anybody's evaluation script writes them."""
