"""A judge, measured against labelled cases or another judge."""
