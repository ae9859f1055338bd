"""What a run stores: events, verdicts and the manifest."""
