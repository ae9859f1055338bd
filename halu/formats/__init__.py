"""halu's own data set format, and what readers of other formats share."""
