"""Uses every name that the release exports. Run it in a copy of this folder; it prints what it found as JSON."""

import json
from contextlib import contextmanager

import halu


class Notes:
    def __init__(self, keep: int = 100) -> None:
        self.keep, self.notes = keep, {}

    def add(self, user: str, session: halu.Session) -> list[halu.Memory]:
        said: list[halu.Message] = [message for message in session.messages if message.role == "user"]
        made = [halu.Memory(text=each.content, time=session.time, sources=(each.id,)) for each in said]
        self.notes[user] = (self.notes.get(user, []) + made)[-self.keep :]
        return made

    def search(self, user: str, query: str, k: int) -> list[halu.Memory]:
        words = set(query.lower().split())
        return sorted(self.notes[user], key=lambda note: -len(words & set(note.text.lower().split())))[:k]

    def answer(self, user: str, question: halu.Question, context: list[halu.Memory]) -> str:
        return context[0].text if context and question.text else "I don't know."


steps = []


@contextmanager
def progress(label, total):
    yield steps.append


system: type[halu.MemorySystem] = Notes
good: halu.Run = halu.run("dataset.jsonl", system, out="good", users=2, stages="extraction,update,retrieval,qa")
poor = halu.run(system=Notes, options={"keep": 1}, out="poor", jobs=2, fresh=True, progress=progress)
calibrated = halu.judge("poor", "lexical", weights="weights.json", cache=False, config="halu.toml")
weighted: halu.Report = calibrated.report
halu.judge(poor, "lexical")

report: halu.Report = halu.report(good, judge="lexical", redact=True)
accuracy: halu.Metric = report["update.accuracy"]
failures: list[halu.Failure] = halu.load("poor").failures(stage="qa")
comparison: halu.Comparison = halu.compare(good, "poor", metrics=["update.accuracy"])
result: halu.GateResult = halu.gate("poor", baseline=good, max_drop={"update.accuracy": "5%"})
passed = halu.assert_gate(good, baseline=good, max={"system.errors": 0}, allow_inconclusive=True)

errors = []
for mistake in ({"k": 0}, {"colour": "red"}):
    try:
        halu.run("dataset.jsonl", Notes, out="never", **mistake)
    except halu.InputError as error:
        errors.append([isinstance(error, halu.HaluError), error.exit_code])

found = {
    "has a version": isinstance(halu.__version__, str),
    "run": [good.path.name, good.judge, good.recorded, report.complete, report.settings["k"], sum(steps) > 0],
    "accuracy": accuracy.model_dump(include={"value", "low", "high", "n", "unscored", "unit", "better"}),
    "with weights": [weighted["extraction.recall"].value, weighted["qa.correct"].value],
    "causes": report.causes,
    "failures": [[each.item, each.kind, each.cause] for each in failures],
    "deltas": [[each.run, each.metric, each.value, each.n] for each in comparison.deltas],
    "gate": [result.outcome, result.exit_code, bool(result), len(result.checks), passed.outcome],
    "errors": [*errors, halu.IncompleteError.exit_code],
}
print(json.dumps(found, indent=1))
