"""The default judge's time on a HaluMem result file, side by side with another install. Run it on an idle machine.

python benchmarks/judge_speed.py RESULTS.jsonl [--against PYTHON]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from scale import Install


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--against", metavar="PYTHON")
    given = parser.parse_args()
    print("| Install | Seconds | CPU seconds | Memory, MB |\n|---|---|---|---|")
    for python in filter(None, (sys.executable, given.against)):
        with tempfile.TemporaryDirectory() as scratch:
            install = Install(python, Path(scratch))
            install.command("models", "fetch")
            install.command("import", given.results.resolve(), "--out", "run")
            cost = install.command("judge", "run", "--judge", "local")
        print(f"| {python} | {' | '.join(f'{figure:.0f}' for figure in cost)} |", flush=True)


if __name__ == "__main__":
    main()
