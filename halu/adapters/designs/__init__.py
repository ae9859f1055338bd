"""Published memory designs, written anew on one set of retrieval parts.

A design shows what a known approach gets on your data. These are written anew from their descriptions, and
**their published scores have not been reproduced**. The prompts are halu's own, and the embedder is a small
local English model, all-MiniLM-L6-v2, where the originals use far larger ones. The parts that call a model are
tested only against a scripted server.
"""
