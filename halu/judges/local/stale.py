"""Does a memory word an old value that the new fact contradicts as still true?

Three things must hold of one statement: the new fact contradicts the old, the statement says the old, and
it says so of the present. Each statement that might is a part of the evidence, and any one makes it stale.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from halu.judges.cases import StaleCase
from halu.judges.local.coverage import holds
from halu.judges.local.evidence import Evidence
from halu.judges.local.matching import Sourced, closed, log_odds, similarities
from halu.judges.local.statements import (
    Statement,
    about_someone_else,
    denies,
    read,
    read_whole,
    same_words,
    user_of,
    weighted_terms,
)
from halu.judges.local.vocabulary import ADDITIONS, CHANGES, ENDINGS, FILLER, HEDGES
from halu.models.local import LocalModels
from halu.records.verdicts import Ruling
from halu.text.tense import split_tenses
from halu.text.values import compare
from halu.text.words import words

# A positive sign speaks for `clear`.
SIGNS = {
    **dict.fromkeys(("named_as_replaced", "ended", "reversed", "value_changed", "says_change"), -1),
    **dict.fromkeys(("says_also", "old_all_kept", "only_a_wish"), 1),
    **dict.fromkeys(("old_value", "old_words", "mostly_old", "changed_and_said"), -1),
    **dict.fromkeys(("new_value", "doubt"), 1),
    **dict.fromkeys(("old_contradicts_new", "contradicts_new", "entails_old", "entailed_by_old"), -1),
    "contradicted_by_old": 1,
}

_MOST_SUSPECTS = 3
_EMBEDDED = 12
_CUES = ("named_as_replaced", "ended", "reversed", "value_changed", "says_change")


@dataclass
class _Suspect:
    sources: list[int]  # every memory that holds this very statement
    statement: Statement  # only what it says of the present
    old: Statement
    new: Statement
    features: dict[str, float]

    @property
    def rank(self) -> float:
        found = self.features
        return (
            found["old_words"]
            + found["old_value"]
            + found["similarity"]
            - found["new_value"]
            - found["doubt"]
        )


def examine(cases: Sequence[StaleCase], models: LocalModels | None) -> list[Evidence | Ruling]:
    suspects = [_suspects(case, models) for case in cases]
    if models:
        suspects = _with_entailment(suspects, models)
    return [
        Evidence({}, parts=tuple(map(_evidence, found))) if found else Ruling(label="clear", confidence=0.97)
        for found in suspects
    ]


def label(case: StaleCase, evidence: Evidence, correct: bool) -> str:
    return "clear" if correct else "stale"


def _suspects(case: StaleCase, models: LocalModels | None) -> list[_Suspect]:
    user = user_of(case.user, case.new, *case.old)
    whole = read_whole(case.new, user)
    new = _present(whole)
    statements = [
        (source, Statement(each.now, each.quote))
        for source, memory in enumerate(case.memories)
        if not same_words(memory, case.new)
        for each in read(memory, user)
        if each.now and not each.asks
    ]
    found: dict[str, _Suspect] = {}
    for old in (_present(read_whole(text, user)) for text in case.old):
        change = _change(old, new, whole)
        for statement, similarity in _near(old, statements, models):
            features = change | _says_old(statement, old, new, case.old_values) | {"similarity": similarity}
            sources = [source for source, each in statements if each.text == statement.text]
            suspect = _Suspect(sources, statement, old, new, features)
            says_new = features["new_value"] > features["old_value"] + 0.5
            if not says_new and (statement.text not in found or suspect.rank > found[statement.text].rank):
                found[statement.text] = suspect
    ranked = sorted(found.values(), key=lambda suspect: -suspect.rank)
    # Past the first few, only one that plainly holds the old value is worth the passes.
    return [
        suspect
        for place, suspect in enumerate(ranked)
        if (place < _MOST_SUSPECTS and suspect.rank > ranked[0].rank - 1)
        or suspect.features["old_words"] > 0.9
    ]


def _near(
    old: Statement, statements: list[Sourced], models: LocalModels | None
) -> list[tuple[Statement, float]]:
    nearest = sorted((each for _, each in statements), key=lambda each: -old.share_in(each.terms))[:_EMBEDDED]
    alike = zip(nearest, similarities(old, nearest, models), strict=True)
    return [(each, cosine) for each, cosine in alike if old.share_in(each.terms) >= 0.25 or cosine >= 0.35]


def _present(statement: Statement) -> Statement:
    return Statement(statement.now or statement.text, statement.quote)


def _change(old: Statement, new: Statement, whole: Statement) -> dict[str, float]:
    """Signs that the new fact takes the old one's place, or only adds to it."""
    gone = old.terms.keys() - new.terms.keys() - FILLER
    added = new.terms.keys() - old.terms.keys()
    values = compare(old.text, new.text)
    on_topic = bool(old.terms.keys() & new.terms.keys() - FILLER)
    wish = bool(added & HEDGES)
    return {
        "old_all_kept": float(not gone),
        "named_as_replaced": float(bool(gone & weighted_terms(split_tenses(whole.text).past).keys())),
        "value_changed": float(on_topic and bool(values.total.different) and not wish),
        "reversed": float(on_topic and denies(old.clause_about(new)) != denies(new.clause_about(old))),
        "ended": float(bool(added & ENDINGS) and not wish),
        "says_change": float(bool(whole.terms.keys() & CHANGES)),
        "says_also": float(bool(ADDITIONS.intersection(words(whole.text)))),
        "only_a_wish": float(wish),
    }


def _says_old(
    statement: Statement, old: Statement, new: Statement, values: Sequence[str]
) -> dict[str, float]:
    def share(wanted: Statement, without: Statement) -> float | None:
        """Of what tells the two facts apart."""
        own = {t: w for t, w in wanted.terms.items() if t not in without.terms and t not in FILLER}
        return sum(w for t, w in own.items() if t in statement.terms) / sum(own.values()) if own else None

    old_value = share(old, new)
    if values:
        old_value = float(any(holds(statement.text, value) for value in values))
    clause = statement.clause_about(old)
    extra = weighted_terms(clause).keys() - old.terms.keys()
    doubts = (
        denies(clause) != denies(old.clause_about(statement)),
        extra & ENDINGS,
        extra & HEDGES and not old.terms.keys() & HEDGES,
        about_someone_else(old, statement),
    )
    return {
        "old_words": old.share_in(statement.terms),
        "old_value": old.share_in(statement.terms) if old_value is None else old_value,
        "new_value": share(new, old) or 0.0,
        "mostly_old": Statement(clause).share_in(old.terms),
        "doubt": float(any(doubts)),
    }


def _with_entailment(by_case: list[list[_Suspect]], models: LocalModels) -> list[list[_Suspect]]:
    """The suspects that remain once the model has been asked whether the fact changed at all."""

    def ask(pairs: list[tuple[Statement, Statement]]) -> list[list[float]]:
        texts = [(closed(premise.text), closed(hypothesis.text)) for premise, hypothesis in pairs]
        answers = iter(models.entail([pair for pair in texts if pair[0] != pair[1]]).tolist())
        return [[0.995, 0.004, 0.001] if pair[0] == pair[1] else next(answers) for pair in texts]

    # The old fact is the premise, as that is the order in which the model best sees a change.
    suspects = [each for found in by_case for each in found]
    for each, chances in zip(suspects, ask([(each.old, each.new) for each in suspects]), strict=True):
        each.features |= {"old_contradicts_new": log_odds(chances[2]), "changed": chances[2]}
    by_case = [
        [each for each in found if each.features["changed"] > 0.02 or any(map(each.features.get, _CUES))]
        for found in by_case
    ]
    suspects = [each for found in by_case for each in found]
    for each, to_new, to_old, from_old in zip(
        suspects,
        ask([(each.statement, each.new) for each in suspects]),
        ask([(each.statement, each.old) for each in suspects]),
        ask([(each.old, each.statement) for each in suspects]),
        strict=True,
    ):
        each.features |= {
            "contradicts_new": log_odds(to_new[2]),
            "entails_old": log_odds(to_old[0]),
            "entailed_by_old": log_odds(from_old[0]),
            "contradicted_by_old": log_odds(from_old[2]),
            "said": to_old[0],
        }
    return by_case


def _evidence(suspect: _Suspect) -> Evidence:
    """A sum of weights cannot say "both", so the product of the two halves is a feature of its own."""
    found = suspect.features
    cued = max(found[cue] for cue in _CUES) * (1 - found["says_also"])
    if "changed" in found:
        changed = max(found["changed"], found["named_as_replaced"], cued / 2)
    else:
        changed = max(
            cued, (1 - found["old_all_kept"]) * (1 - found["says_also"]) * (1 - found["only_a_wish"]) / 2
        )
    in_words = min(found["old_value"], found["old_words"] * 1.5, found["mostly_old"] * 1.5, 1) * (
        1 - found["doubt"]
    )
    both = changed * max(found.get("said", 0), in_words)
    return Evidence(found | {"changed_and_said": both}, suspect.statement.quote, tuple(suspect.sources))
