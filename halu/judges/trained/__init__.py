"""The judge that reads: a fine-tuned cross-encoder, shown the passages that bear on a claim."""
