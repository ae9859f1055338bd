"""The judge that reads: a fine-tuned cross-encoder, shown the passages that bear on a claim.

`local` and `multilingual` run on your CPU and need no key. They decide a case in four steps:

1. They settle what the very words settle, such as a memory that is the fact word for word.
2. They cut long texts into passages. Words and embeddings pick the few that come nearest to the claim, and then
   those that add what is still lacking.
3. An entailment model, which tells whether one text follows from another, reads those passages with the claim.
   It is fine-tuned on all five tasks. `local` asks a small model first, and a larger one where the small one is
   less than 90% sure or accepts an answer.
4. They hold the result to exact values. A number, unit, currency, date or identifier that differs is different,
   whatever the model says.

The confidence is calibrated on cases that training left out, and the verdict quotes the passages that were
read.
"""
