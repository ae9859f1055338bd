"""The diagnosis in plain sentences, and the lists of failures behind it."""

from collections.abc import Iterator, Sequence

from halu.analysis.failure_counts import Diagnosis, Failure
from halu.analysis.findings import Finding, Pattern
from halu.analysis.headline import MOST_TIMES_THE_DATA
from halu.analysis.summary import Report
from halu.diagnosis.checks import CHECKS, Check
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.links import to_failures
from halu.reports.wording import counted, figure, listed, shortened, stage_name

CAUSE_MEANINGS = {
    "extraction": "never captured, distorted, or a false memory served",
    "update": "a change not written, an old value kept, or a fact lost",
    "retrieval": "the store was right, and the context was not",
    "reasoning": "delivered, but answered wrongly",
    "isolation": "another user's memories stood in the context",
    "system_error": "the search or answer call failed",
    "dataset": "the gold is faulty, or was never said",
    "undetermined": "what was seen cannot tell",
}
KIND_TITLES = {"extraction": "Extraction", "update": "Updates", "retrieval": "Searches", "qa": "Questions"}
_MOST_TYPES = 20


def diagnosis(report: Report, title: str = "Diagnosis") -> Iterator[Block]:
    found = report.diagnosis
    if not (found.findings or found.traced):
        return
    yield Heading(title)
    yield Paragraph(_linked_headline(report), "strong")
    yield from map(Paragraph, _evidence(found))
    if found.patterns:
        yield Table(
            ("pattern", "example", "failures", "others"),
            list(map(_pattern_row, found.patterns)),
            text_columns=2,
        )
    yield from map(Paragraph, _about_questions(report))
    if found.lost:
        rows = [
            (
                to_failures(stage_name(cause), cause=cause),
                CAUSE_MEANINGS[cause],
                f"{n:,}",
                f"{n / found.lost:.0%}",
            )
            for cause, n in report.causes.items()
            if n
        ]
        yield Table(("cause", "", "questions", "of those lost"), rows, text_columns=2)
        yield Paragraph(
            "A question can have two faults. `halu whatif RUN` says what a fix would win.", "quiet"
        )


def headline(report: Report) -> str:
    found = report.diagnosis
    if found.fix_first:
        return f"Fix {stage_name(found.fix_first)} first: {_in_words(_clear(found, found.fix_first)[0])}."
    if found.too_close:
        opening = f"{listed(list(map(stage_name, found.too_close))).capitalize()} are too close to call."
        if found.times_the_data:
            return f"{opening} About {found.times_the_data} times as much data would tell."
        return (
            f"{opening} Even {MOST_TIMES_THE_DATA} times as much data might not tell, so start with either."
        )
    if unplaced := _clear(found, "undetermined"):
        return f"Too little was seen to name a stage: {_in_words(unplaced[0])}."
    return "Nothing stands out: no stage fails more often than the judge's own errors could explain."


def _linked_headline(report: Report) -> str:
    found, text = report.diagnosis, headline(report)
    if found.too_close:
        return to_failures(text, fault=found.too_close)
    behind = _clear(found, found.fix_first or "undetermined")
    return _to_finding(text, behind[0]) if behind else text


def _to_finding(text: str, finding: Finding | Pattern, **filters: str) -> str:
    if finding.check != Check.FACT_MISSED:
        return to_failures(text, check=finding.check, **filters)
    # It takes in the missed changes, where those are extraction's fault too.
    return to_failures(text, fault=finding.stage, check=(finding.check, Check.CHANGE_MISSED), **filters)


def _to_lost(text: str, report: Report, type: str) -> str:
    """A question is lost if it has a cause."""
    return to_failures(text, type=type, cause=[cause for cause, n in report.causes.items() if n])


def _clear(found: Diagnosis, stage: str) -> list[Finding]:
    return [finding for finding in found.findings if finding.clear and finding.stage == stage]


def _in_words(finding: Finding) -> str:
    counts = CHECKS[Check(finding.check)].wording.format(count=f"{finding.count:,}", of=f"{finding.of:,}")
    return f"{counts} ({finding.count / finding.of:.0%}, interval {_span(finding.low, finding.high)})"


def _span(low: float | None, high: float | None) -> str:
    return f"{(low or 0) * 100:.0f} to {high or 0:.0%}"


def _evidence(found: Diagnosis) -> Iterator[str]:
    placed = [finding for finding in found.findings if finding.stage != "undetermined"]
    clear = sorted((each for each in placed if each.clear), key=lambda each: each.stage != found.fix_first)
    for finding in clear:
        if not (found.fix_first and finding is clear[0]):
            yield _to_finding(f"{stage_name(finding.stage).capitalize()}: {_in_words(finding)}.", finding)
        if finding.check == Check.CHANGE_MISSED:
            yield _only_changes(found)
    if not clear and placed and placed[0].excess > 0:
        yield _to_finding(
            f"Nearest to it is {stage_name(placed[0].stage)}: {_in_words(placed[0])}. "
            f"The judge alone would give about {placed[0].judge_error:.0%}, and more data would tell the two apart.",
            placed[0],
        )


def _only_changes(found: Diagnosis) -> str:
    facts = next((finding for finding in found.findings if finding.check == Check.FACT_MISSED), None)
    if not facts:
        return "Extraction was not seen, so some of those changes may never have been extracted."
    return (
        f"Of {counted(facts.of, 'new fact')} it missed only {facts.count:,}. "
        "An extractor misses both alike, so look at the step that writes."
    )


def _pattern_row(pattern: Pattern) -> tuple[str, ...]:
    return (
        _to_finding(f"{pattern.check}: {shortened(pattern.trait, 60)}", pattern, trait=pattern.trait),
        to_failures(short_id(pattern.example), item=pattern.example),
        f"{pattern.count:,} of {pattern.of:,}",
        "" if pattern.among_sound is None else f"{pattern.among_sound:.0%}",
    )


def _about_questions(report: Report) -> Iterator[str]:
    found, causes = report.diagnosis, report.causes
    if not found.traced:
        return
    if found.traced_by == "ceiling":
        yield (
            f"From what search delivered, a perfect reader would get {found.traced - found.lost:,} of "
            f"{counted(found.traced, 'answerable question')} right."
        )
    elif found.lost:
        ceiling = report["qa.ceiling"]
        perfect = f" On the answerable ones, a perfect reader would score {figure(ceiling)}." * bool(
            ceiling.n
        )
        yield f"Of {counted(found.traced, 'answer')}, {found.lost:,} went wrong.{perfect}"
    else:
        yield f"All {counted(found.traced, 'answer')} that were judged are right."
    if (worst := found.worst_question_type) and len(found.question_types) > 1:
        yield _to_lost(
            f"The worst question type is {worst.name}, with {worst.count:,} of {worst.of:,} lost "
            f"(interval {_span(worst.low, worst.high)}).",
            report,
            worst.name,
        )
    if causes["reasoning"] and not any(finding.check == Check.MISREAD for finding in found.findings):
        reader = report.settings["reader"]
        yield f"The {causes['reasoning']:,} errors of answering are those of the {reader} reader, not of the memory."
    if (undetermined := causes["undetermined"]) and found.still_possible:
        stages = listed([stage_name(stage) for stage in next(iter(found.still_possible)).split(", ")], "or")
        others = ", for the most part" * (len(found.still_possible) > 1)
        yield f"{undetermined:,} cannot be placed, and could be {stages}{others}. {_what_would_tell(report, stages)}."
    if found.right_without_evidence and found.traced_by == "answers":
        yield f"{counted(found.right_without_evidence, 'right answer')} had none of the evidence in the context."


def _what_would_tell(report: Report, stages: str) -> str:
    if report.settings["judge"] == "imported":
        return "`halu judge` narrows that down"
    if stage_name("reasoning") in stages:
        return "There is no evidence to follow into the context"
    if report.settings["reader"] == "imported":
        return "An imported run has no store to look into"
    return "A `memories` hook would tell"


def question_types(report: Report) -> Iterator[Block]:
    if len(shares := report.diagnosis.question_types) > 1:
        yield Heading("Questions lost, by type")
        rows = [
            (
                _to_lost(shortened(each.name, 40), report, each.name)
                if each.count
                else shortened(each.name, 40),
                f"{each.count:,} of {each.of:,}",
                f"{each.count / each.of:.0%}",
                _span(each.low, each.high),
            )
            for each in shares[:_MOST_TYPES]
        ]
        yield Table(("type", "lost", "rate", "95% interval"), rows)


def kinds(report: Report) -> Iterator[Block]:
    if not report.diagnosis.kinds:
        return
    yield Heading("Kinds of failure")
    rows, last = [], None
    for kind in report.diagnosis.kinds:
        example = kind.examples[0]
        title = "" if kind.stage == last else KIND_TITLES[kind.stage]
        rows.append(
            (
                title,
                to_failures(kind.kind, stage=kind.stage, kind=kind.kind),
                to_failures(
                    shortened(example.text, 30) if example.text else short_id(example.item), item=example.item
                ),
                f"{kind.count:,}",
            )
        )
        last = kind.stage
    yield Table(("", "kind", "example", "count"), rows, text_columns=3)
    yield Paragraph(
        "`halu report RUN --failures` lists them, and `halu explain RUN ITEM` explains one.", "quiet"
    )


def short_id(item: str) -> str:
    """An id that `halu explain` still takes: a UUID's first eight characters tell users apart."""
    user, kind, place = item.rsplit("/", 2)
    return f"{user[:8] if len(user) == 36 and user.count('-') == 4 else user}/{kind}/{place}"


def failure_list(failures: Sequence[Failure], limit: int | None) -> Iterator[Block]:
    if not failures:
        yield Paragraph("No failures match.")
    for failure in failures[:limit]:
        yield Heading(
            f"{short_id(failure.item)}: {failure.kind}" + (f" ({failure.type})" if failure.type else "")
        )
        cause = ": ".join(filter(None, (failure.fault and stage_name(failure.fault), failure.why)))
        fields = {
            failure.item.rsplit("/", 2)[1]: failure.text,
            "expected": failure.expected,
            "got": failure.got,
            "cause": cause,
            "possible": failure.possible,
        }
        if rows := [(name, text) for name, text in fields.items() if text]:
            yield Table((), rows, text_columns=2)
    if limit is not None and len(failures) > limit:
        yield Paragraph(f"These are {limit:,} of {len(failures):,}. --limit 0 shows all.", "quiet")
