"""The judges that run on this machine: `local` with small models, `lexical` with none."""
