"""Runs halu from a checkout: python cli.py --help"""

from halu.cli import main

if __name__ == "__main__":
    main()
