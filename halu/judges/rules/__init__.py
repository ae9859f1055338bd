"""The judges that go by English rules: `local` with small models, `lexical` with none."""
