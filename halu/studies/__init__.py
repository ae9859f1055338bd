"""Many runs from one file, and one run again from its manifest."""
