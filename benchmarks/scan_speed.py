"""The time of `halu scan` on a large store, with and without logs. Run it on an idle machine.

    python benchmarks/scan_speed.py [--rows 2500 10000] [--rows-a-user 100] [--judge local] [--set dev|dev-prose]

Each user is a few of the people of datasets/stores/ in one, with their rows and their chats. Every text gets a mark of
its user's own, so that no verdict or embedding serves two users. One person's job and town conflict with the next
one's, so there are more conflicts to read than in a real store.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from scale import Install

STORES = Path(__file__).parents[1] / "datasets" / "stores"


def people(name, part):
    found = defaultdict(list)
    for line in (STORES / f"{name}-{part}.jsonl").read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        found[record["user_id"]].append(record)
    return found


def own_text(text, person, user):
    """With the user's number in characters of no width. They make it another text, and a model skips them."""
    first_name = person["user_name"].split()[0]
    marks = "".join("\u200b\u200c\u200e\u200f"[user // 4**place % 4] for place in range(5))
    return re.sub(r"(?<=\w)(?=[.!?](?: |$)|$)", marks, text.replace(first_name, "User"))


def write(folder, name, rows, rows_a_user):
    stores, chats, draw = people(name, "store"), people(name, "chats"), random.Random(0)
    with (folder / "store.jsonl").open("w") as store, (folder / "chats.jsonl").open("w") as logs:
        for user in range(rows // rows_a_user):
            own = []
            for number, person in enumerate(
                draw.sample(list(stores), len(stores)) * (rows_a_user // 100 + 1)
            ):
                if len(own) >= rows_a_user:
                    break
                named, mark = chats[person][0], user + number // len(stores) * rows // rows_a_user
                own += [row | {"memory": own_text(row["memory"], named, mark)} for row in stores[person]]
                for chat in chats[person]:
                    messages = [
                        m | {"content": own_text(m["content"], named, mark)} for m in chat["messages"]
                    ]
                    print(
                        json.dumps({"user_id": f"u{user}", "time": chat["time"], "messages": messages}),
                        file=logs,
                    )
            for number, row in enumerate(own[:rows_a_user]):
                print(json.dumps(row | {"id": f"{user}.{number}", "user_id": f"u{user}"}), file=store)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[2_500, 10_000])
    parser.add_argument("--rows-a-user", type=int, default=100)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--set", choices=("dev", "dev-prose"), default="dev")
    given = parser.parse_args()
    print("| Rows | Users | Logs | Seconds | CPU seconds | Memory, MB |\n|---|---|---|---|---|---|")
    for rows in given.rows:
        with tempfile.TemporaryDirectory() as scratch:
            install, rows_a_user = Install(sys.executable, Path(scratch)), min(rows, given.rows_a_user)
            if given.judge in ("local", "multilingual"):
                install.command("models", "fetch", "--judge", given.judge)
            write(install.folder, given.set, rows, rows_a_user)
            for logs in ([], ["--logs", "chats.jsonl"]):
                cost = install.command("scan", "store.jsonl", *logs, "--judge", given.judge)
                cells = (
                    f"{rows:,}",
                    rows // rows_a_user,
                    "yes" if logs else "no",
                    *(f"{n:.0f}" for n in cost),
                )
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
