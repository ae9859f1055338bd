"""What makes a data set mislead."""
