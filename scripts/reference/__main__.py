"""Writes docs/reference from the code. With --check it writes nothing, and fails if a page has drifted.

python scripts/reference [--check] [PAGE...]
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
REFERENCE = HERE.parents[1] / "docs" / "reference"
NOTICE = "<!-- Generated from the code by `python scripts/reference`. Edit the code, and not this page. -->"


def main():
    known = sorted(file.stem for file in (HERE / "pages").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help=", ".join(known))
    parser.add_argument("--check", action="store_true")
    given = parser.parse_args()
    drifted = []
    for name in given.pages or known:
        text = "\n\n".join([NOTICE, *filter(None, import_module(f"pages.{name}").page())]) + "\n"
        file = REFERENCE / f"{name.replace('_', '-')}.md"
        if not given.check:
            file.write_text(text, encoding="utf-8")
        elif not file.exists() or file.read_text(encoding="utf-8") != text:
            drifted.append(file.name)
    if drifted:
        sys.exit(f"Out of date: {', '.join(drifted)}. Run `python scripts/reference`.")


main()
