"""A gate's result, and the plan for a gate."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from halu.analysis.gate import Check, GateOutcome, GateResult
from halu.analysis.margins import PASS_RATE, Plan
from halu.records.metric import Unit
from halu.reports.diagnosis import short_id
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table, Tone
from halu.reports.overview import judge_agreement
from halu.reports.wording import amount, counted, figure, inert, judge_name, listed, number, shortened

_TONES: dict[GateOutcome, Tone] = {
    "pass": "good",
    "fail": "bad",
    "inconclusive": "warning",
    "invalid": "warning",
}
_TITLES: dict[GateOutcome, str] = {
    "pass": "PASS",
    "fail": "FAIL",
    "inconclusive": "INCONCLUSIVE",
    "invalid": "NO VERDICT",
}


def gate_document(result: GateResult, most_items: int = 15) -> Iterator[Block]:
    settings = result.settings
    allowed = " (allowed)" if result.outcome == "inconclusive" and result.allow_inconclusive else ""
    yield Heading(f"Gate on {settings['system']}: {_TITLES[result.outcome]}{allowed}")
    in_a_repeat = " in some repeat" if settings.get("repeats", 1) > 1 else ""
    listed_already: set[str] = set()
    for check in result.checks:
        yield Paragraph(f"{_TITLES[check.outcome]}: {sentence(check)}", _TONES[check.outcome])
        if check.plan:
            yield Paragraph(advice(check.plan, check.rule.limit))
        yield from map(Paragraph, _collapsed(check))
        if check.outcome == "fail" and check.change and (worse := check.change.regressions):
            yield Paragraph(
                f"{counted(len(worse), 'item')} went from right to wrong{in_a_repeat}, "
                f"and {check.change.improvements:,} the other way:"
            )
            worse = tuple(each for each in worse if each.item not in listed_already)
            listed_already.update(each.item for each in worse)
            rows = [(short_id(r.item), r.kind or "", shortened(r.text or "", 90)) for r in worse[:most_items]]
            yield Table((), rows, text_columns=3) if rows else Paragraph("They are listed above.", "quiet")
            if len(worse) > len(rows):
                yield Paragraph(f"And {len(worse) - len(rows):,} more, which --format json lists.", "quiet")
    yield from (Paragraph(warning, "warning") for warning in _fallen(result))
    yield from map(Paragraph, result.notes)
    for way in result.ways_on:
        yield Paragraph(way.purpose)
        yield from map(ShellCommand, way.commands)
    judged = f"Judge: {judge_name(settings)}. Reader: {settings['reader']}. {judge_agreement(settings) or ''}"
    yield Paragraph(judged, "quiet")


def _collapsed(check: Check, most: int = 10) -> Iterator[str]:
    if users := check.change.collapses if check.change else ():
        named = [f"{each.user} ({each.before:.1%} to {each.after:.1%})" for each in users[:most]]
        rest = [f"{len(users) - most:,} more"] * (len(users) > most)
        yield f"It collapsed for {counted(len(users), 'user')}: {listed(named + rest)}."


def _fallen(result: GateResult) -> Iterator[str]:
    if result.fell:
        named = [f"{e.metric} ({number(e.before, e.unit)} to {number(e.after, e.unit)})" for e in result.fell]
        yield f"Clearly worse than the baseline, though no rule fails for it: {listed(named)}."


def sentence(check: Check) -> str:
    rule, change, unit = check.rule, check.change, check.figure.unit
    if check.reason:
        return f"{rule.metric} cannot be tested: {check.reason}."
    if not change:
        bound = "at least" if rule.kind == "min" else "at most"
        return f"{rule.metric} is {figure(check.figure)}, and must be {bound} {number(rule.limit, unit)}."
    went = (
        f"{rule.metric} went from {number(change.baseline.value, unit)} to {number(check.figure.value, unit)}"
    )
    way, sign = ("better", -1) if change.worsening < 0 else ("worse", 1)
    low, high = sorted(sign * bound + 0.0 for bound in (change.low, change.high))
    moved = (
        "no item changed"
        if change.low == change.high == 0
        else (
            f"{amount(abs(change.worsening), unit)} {way} "
            f"(bounds {amount(low, unit).removesuffix(' points')} to {amount(high, unit)})"
        )
    )
    if change.cut_off:
        moved = f"apart from {counted(change.cut_off, 'gain')} that fewer results explain, {moved}"
    asked = "The allowed loss is" if rule.kind == "max_drop" else "It must be shown to gain"
    return f"{went} on {counted(check.figure.n, 'item')}: {moved}. {asked} {amount(rule.limit, unit)}."


def advice(plan: Plan, margin: float) -> str:
    if plan.smallest_margin <= margin:  # then noise is not what stands in the way
        return (
            f"{counted(plan.items, 'item')} cannot settle a change of this size. "
            "Add more, or set a fixed limit with --min or --max."
        )
    smallest = _margin(plan.smallest_margin, plan.unit)
    holds = f"With this much noise, the smallest margin that this data can hold is {smallest}."
    needs = (
        f" A margin of {need.margin:g} needs about {counted(need.users, 'user')}; this has {plan.users}."
        for need in plan.needs[-1:]
    )
    return holds + "".join(needs)


def plan_document(plans: Sequence[Plan]) -> Iterator[Block]:
    yield Heading(f"What {counted(max(plan.users for plan in plans), 'user')} of this data can hold")
    rows = [
        (
            plan.metric,
            f"{plan.items:,}",
            "-" if plan.changed is None else f"{plan.changed:.1%}",
            _margin(plan.noise, plan.unit),
            _margin(plan.smallest_margin, plan.unit),
        )
        for plan in plans
    ]
    yield Table(("metric", "items", "changed", "noise", "smallest margin"), rows)
    if margins := sorted({need.margin for plan in plans for need in plan.needs}, reverse=True):
        yield Heading("Users needed for a tighter margin")
        users = {
            plan.metric: {need.margin: f"{need.users:,}" for need in plan.needs}
            for plan in plans
            if plan.needs
        }
        table = [(metric, *(needs.get(margin, "-") for margin in margins)) for metric, needs in users.items()]
        yield Table(("metric", *(f"{margin:.3g}" for margin in margins)), table)
    yield Paragraph(
        f"Noise is the standard error of the difference between the two runs. At the smallest margin, given to "
        f"--max-drop, an unchanged system passes about {PASS_RATE:.0%} of the time.",
        "quiet",
    )
    if differing := [plan.metric for plan in plans if plan.differs]:
        yield Paragraph(
            f"Warning: the runs differ by more than noise on {', '.join(differing)}. "
            "If the system changed between them, this plan does not hold.",
            "warning",
        )
    elif not any(plan.noise for plan in plans):
        yield Paragraph("No item changed, so this system looks deterministic and any margin holds.")


def _margin(value: float, unit: Unit) -> str:
    """As --max-drop takes it."""
    return f"{value:.3f}" if unit == "rate" else f"{value:.3g}"


def junit(result: GateResult) -> str:
    """A test case for each rule. One that leads to exit code 3 is an error, so that CI does not show it as passed."""
    tags = {
        "fail": "failure",
        "invalid": "error",
        "inconclusive": "skipped" if result.allow_inconclusive else "error",
    }
    found = [tags.get(check.outcome) for check in result.checks]
    counts = {
        "tests": len(found),
        "failures": found.count("failure"),
        "errors": found.count("error"),
        "skipped": found.count("skipped"),
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": "halu gate"} | {key: str(n) for key, n in counts.items()}
    )
    for check, tag in zip(result.checks, found, strict=True):
        name = inert(f"{check.rule.metric} {check.rule.kind} {check.rule.limit:g}")
        case = ElementTree.SubElement(suite, "testcase", classname="halu.gate", name=name)
        lines = [
            sentence(check),
            *([advice(check.plan, check.rule.limit)] if check.plan else []),
            *_collapsed(check),
        ]
        lines += [*_fallen(result), *result.notes]
        for way in result.ways_on:
            lines += [way.purpose, *(ShellCommand(words).line for words in way.commands)]
        lines += [
            f"{r.item} {r.kind or ''} {r.text or ''}"
            for r in (check.change.regressions if check.change and tag else ())
        ]
        detail = ElementTree.SubElement(
            case, tag or "system-out", {"message": inert(lines[0])} if tag else {}
        )
        detail.text = "\n".join(map(inert, lines))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "us-ascii", xml_declaration=True)
    return document.decode() + "\n"
