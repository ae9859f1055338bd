"""One function per job."""
