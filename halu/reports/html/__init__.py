"""The HTML pages: each is one file that asks for nothing from anywhere."""
