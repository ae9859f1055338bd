"""Writes LongMemEval's hypothesis file: a line for each answer, to which its scorer adds a verdict.

For a figure to set beside published ones, export the answers and give the file to the official scorer as it is:

```sh
halu export runs/lme --format longmemeval --out hypotheses.jsonl
halu import hypotheses.jsonl --verdicts labels.jsonl --dataset longmemeval-s --out runs/scored
```

The import takes that scorer's `autoeval_label` as the verdict. A hypothesis that is empty or an error message is
unscored, where the official scorer counts it as wrong.
"""

import json
import logging
from typing import TextIO

from halu.benchmarks.result_files import ExportedRun
from halu.errors import InputError

log = logging.getLogger("halu")


def export(run: ExportedRun, file: TextIO) -> None:
    """The system's own failure is an empty answer, and so wrong. A shared reader's is left out."""
    written = unanswered = 0
    for history, trace, _ in run.users:
        for (purpose, session, position), search in trace.searched.items():
            if purpose != "question":
                continue
            metadata = history.sessions[session].questions[position].metadata
            if "id" not in metadata:
                raise InputError(f"{run.path} is not a run on LongMemEval: its questions have no ids.")
            answer = trace.answered.get((session, position))
            if search.error or (answer and (answer.text is not None or answer.by_system)):
                row = {"question_id": str(metadata["id"]), "hypothesis": (answer and answer.text) or ""}
                file.write(json.dumps(row) + "\n")
                written += 1
            else:
                unanswered += 1
    if not written:
        raise InputError(f"{run.path} has no answers to export.")
    if unanswered:
        log.warning("%d questions have no answer yet, and are left out.", unanswered)
