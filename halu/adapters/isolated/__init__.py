"""`--python PATH`: an adapter in a process of its own, under an interpreter that need not have halu.

`--python PATH` runs each instance in a process of its own, under that interpreter. Use it when the product's
packages clash with halu's, or when it may hang or crash. The interpreter needs Python 3.9 or later and your
product, but not halu. The hooks and what is recorded are the same as in halu's own process, and a run can be
resumed either way. These things differ:

- A time-out, Ctrl-C or halu's being killed ends the process and its children. A daemon that has detached itself
  is left, so stop it in `close`.
- A crash leaves that user unfinished, and shows the process's last output with secrets hidden.
- Standard input is empty, and latency is measured inside the process.
- Options must be text, numbers, times, paths, or lists and mappings of those.
- `session`, `question` and `context` are plain dataclasses with the same fields, and a time's zone is a fixed
  offset.
- An adapter that imports halu, as most built-in ones do, works only if that interpreter has halu too. It is
  then given halu's own classes.
"""
