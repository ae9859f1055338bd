"""Does a memory word an old value that the new fact contradicts as still true?

Three things must hold of one statement: the new fact ends the old, the statement says the old, and it says
so of the present. Each statement that might is a part of the evidence, and any one makes the case stale.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from halu.encoders.local import LocalModels
from halu.judges.cases import StaleCase
from halu.judges.rules import change as changes
from halu.judges.rules.change import FactChange
from halu.judges.rules.coverage import holds
from halu.judges.rules.evidence import Features, log_odds
from halu.judges.rules.matching import Sourced, closed, similarities
from halu.judges.rules.old_value import doubts_in, in_its_words, only_mentions, says_old
from halu.judges.rules.statements import (
    Statement,
    memory_texts,
    read,
    read_whole,
    same_words,
    user_of,
    weighted_terms,
)
from halu.records.verdicts import Verdict
from halu.text.english.tense import clauses

# The features that are weighed. A positive sign speaks for `clear`.
SIGNS = {
    **dict.fromkeys(("changed", "changed_and_said", "changed_and_in_words", "ended"), -1),
    **dict.fromkeys(("old_value", "old_words", "mostly_old"), -1),
    **dict.fromkeys(("contradicts_new", "entails_old", "entailed_by_old"), -1),
    **dict.fromkeys(("negated", "says_ended", "hedged", "someone_else", "an_event"), 1),
    **dict.fromkeys(("old_all_kept", "new_value", "contradicted_by_old"), 1),
    **dict.fromkeys(("restated", "changed_and_restated", "old_key", "key_in_frame", "key_alone"), -1),
    **dict.fromkeys(
        ("says_change", "value_changed", "named_as_replaced", "same_attribute", "same_frame", "one_slot"), -1
    ),
    **dict.fromkeys(("says_also", "only_a_wish", "value_kept", "other_matter"), 1),
    **dict.fromkeys(("other_verb", "other_slot", "rival", "doubt"), 1),
}

_UNCHANGED = 0.2  # below this chance of a change, no memory is read
_EMBEDDED = 8
_MOST_SUSPECTS = 3
_LONG_SENTENCE = 22  # words
_SHORT_STATEMENT = 7  # terms
_ROUNDING = 1e-9
_SAME_TEXT = [0.995, 0.004, 0.001]  # what the entailment model says of a text and itself


@dataclass
class _Suspect:
    sources: tuple[int, ...]  # every memory that holds this very statement
    statement: Statement  # only what it says of the present
    change: FactChange
    features: dict[str, float]

    @property
    def rank(self) -> float:
        speaks_for = sum(self.features[name] for name in ("old_words", "old_value", "similarity"))
        return speaks_for - sum(self.features[name] for name in ("new_value", "doubt", "someone_else"))


class _Pair(NamedTuple):
    """A sentence that comes near an old fact."""

    change: FactChange
    sentence: Statement
    statement: Statement  # its clauses that touch on that fact
    similarity: float
    ceiling: float  # its suspect's rank and the chance of its change cannot add up to more

    def may_reach(self, score: float) -> bool:
        if (room := self.ceiling + _ROUNDING - score) < 0:
            return False
        doubts = doubts_in(self.statement, self.change)
        return room >= max(doubts.values()) + doubts["someone_else"]


def examine(cases: Sequence[StaleCase], models: LocalModels | None) -> list[Features | Verdict]:
    users = [user_of(case.user, case.new, *case.old) for case in cases]
    by_case = [_changes(case, user) for case, user in zip(cases, users, strict=True)]
    if models:
        changes.add_entailment([change for found in by_case for change in found], models)
    suspects = [_suspects(*each, models) for each in zip(cases, users, by_case, strict=True)]
    if models:
        _add_entailment([suspect for found in suspects for suspect in found], models)
        suspects = [[each for each in found if _may_say_it(each)] for found in suspects]
    return [
        Features({}, parts=tuple(map(_evidence, found))) if found else Verdict(label="clear", confidence=0.95)
        for found in suspects
    ]


def label(case: StaleCase, evidence: Features, correct: bool) -> str:
    return "clear" if correct else "stale"


def _changes(case: StaleCase, user: str | None) -> list[FactChange]:
    new = read_whole(case.new, user)
    kept = any(holds(value, old_value) for value in case.values for old_value in case.old_values)
    other_value = bool(case.values and case.old_values) and not kept
    return [FactChange.between(read_whole(old, user), new, other_value=other_value) for old in case.old]


def _suspects(
    case: StaleCase, user: str | None, found: list[FactChange], models: LocalModels | None
) -> list[_Suspect]:
    found = [change for change in found if change.chance >= (_UNCHANGED if models else 0.5)]
    if not found:
        return []
    # With no model, a statement is of interest only for a term of the old fact.
    wanted = {term for change in found for term in change.key | change.over}
    statements = [
        (source, each.present)
        for source, memory, dated in memory_texts(case)
        if not same_words(memory, case.new)
        for each in read(memory, user, None, dated)
        if (models or case.old_values or not wanted.isdisjoint(each.terms)) and each.now and not each.asks
    ]

    @cache
    def holds_value(text: str) -> bool:
        return any(holds(text, value) for value in case.old_values)

    distinct = list({each.text: each for _, each in statements}.values())
    if not models and case.old_values:
        distinct = [each for each in distinct if holds_value(each.text)]
    pairs = [pair for change in found for pair in _near(change, distinct, holds_value, models)]
    # A value that has often changed has many old facts, and only the best for each statement counts.
    candidates: dict[int, _Suspect] = {}
    highest: dict[str, float] = {}
    for place, pair in sorted(enumerate(pairs), key=lambda each: -each[1].ceiling):
        to_beat = highest.get(pair.statement.text, -math.inf)
        value = holds_value(pair.sentence.text) if case.old_values else None
        if pair.may_reach(to_beat) and (suspect := _suspect(pair, statements, value, models)):
            candidates[place] = suspect
            highest[pair.statement.text] = max(to_beat, suspect.rank + suspect.change.chance)
    best: dict[str, _Suspect] = {}
    for place in sorted(candidates, key=lambda n: (-candidates[n].rank - candidates[n].change.chance, n)):
        best.setdefault(candidates[place].statement.text, candidates[place])
    ranked = list(best.values())
    # Past the first few, only one that plainly holds the old value is worth the passes.
    return [
        suspect
        for place, suspect in enumerate(ranked)
        if (place < _MOST_SUSPECTS and suspect.rank > ranked[0].rank - 1)
        or suspect.features["old_words"] > 0.9
    ]


def _near(
    change: FactChange,
    sentences: list[Statement],
    holds_value: Callable[[str], bool],
    models: LocalModels | None,
) -> list[_Pair]:
    old, chance = change.old, change.chance
    nearest = sorted(sentences, key=lambda each: -old.share_in(each.terms) - holds_value(each.text))[
        :_EMBEDDED
    ]
    pairs = []
    for sentence, similarity in zip(nearest, similarities(old, nearest, models), strict=True):
        statement = _narrowed(sentence, old)
        ceiling = old.share_in(statement.terms) + 1 + similarity + chance
        pairs.append(_Pair(change, sentence, statement, similarity, ceiling))
    return pairs


def _suspect(
    pair: _Pair, statements: list[Sourced], has_value: bool | None, models: LocalModels | None
) -> _Suspect | None:
    """`has_value`: whether the sentence holds one of the gold's old values, if it gives any."""
    change, sentence, statement, similarity, _ = pair
    features = says_old(statement, change) | {"similarity": similarity}
    if has_value is not None:
        features["old_value"] = float(has_value)
    related = features["old_words"] >= 0.2 or similarity >= 0.35 or has_value
    says_new = features["new_value"] > features["old_value"] + 0.5 and not change.signs["ended"]
    if not models:  # words alone cannot tell a paraphrase of the old fact from other talk on its topic
        related = in_its_words(features, change) if has_value is None else has_value
    denies_old = features["negated"] and min(features["old_words"], features["mostly_old"]) >= 0.5
    if not related or says_new or denies_old or only_mentions(sentence, change):
        return None
    sources = tuple(source for source, each in statements if each.text == sentence.text)
    return _Suspect(sources, statement, change, features)


def _narrowed(statement: Statement, old: Statement) -> Statement:
    """A long sentence cut down to the clauses that touch on the old fact."""
    if len(statement.text.split()) <= _LONG_SENTENCE:
        return statement
    touching = [clause for clause in clauses(statement.text) if old.share_in(weighted_terms(clause))]
    return replace(statement, text=", ".join(touching)) if touching else statement


def _add_entailment(suspects: list[_Suspect], models: LocalModels) -> None:
    def ask(pairs: list[tuple[Statement, Statement]]) -> list[list[float]]:
        texts = [(closed(premise.text), closed(hypothesis.text)) for premise, hypothesis in pairs]
        answers = iter(models.entail([pair for pair in texts if pair[0] != pair[1]]).tolist())
        return [_SAME_TEXT if pair[0] == pair[1] else next(answers) for pair in texts]

    # A statement with neither the old value nor a hint of entailing it is let go after one pass.
    first = zip(suspects, ask([(each.statement, each.change.old) for each in suspects]), strict=True)
    kept = [
        (each, to_old)
        for each, to_old in first
        if to_old[0] > 0.01 or each.features["old_value"] >= 0.3 or each.features["mostly_old"] >= 0.5
    ]
    suspects = [each for each, _ in kept]
    # A memory may say more than the old fact or less, so entailment is asked both ways.
    for (suspect, to_old), from_old, to_new in zip(
        kept,
        ask([(each.change.old, each.statement) for each in suspects]),
        ask([(each.statement, each.change.new) for each in suspects]),
        strict=True,
    ):
        suspect.features |= {
            "said": max(to_old[0], from_old[0] * min(suspect.features["old_value"] * 2, 1)),
            "entails_old": log_odds(to_old[0]),
            "entailed_by_old": log_odds(from_old[0]),
            "contradicted_by_old": log_odds(from_old[2]),
            # What says exactly the old fact is contradicted whenever that is.
            "contradicts_new": log_odds(max(to_new[2], suspect.change.chance * to_old[0] * from_old[0])),
        }


def _may_say_it(suspect: _Suspect) -> bool:
    """A long sentence on the topic seems to entail much. Without the old value, it must leave no doubt."""
    found = suspect.features
    vague = not found["old_key"] and len(suspect.statement.content) > _SHORT_STATEMENT
    return "said" in found and not (vague and found["said"] < 0.9)


def _evidence(suspect: _Suspect) -> Features:
    """A sum of weights cannot say "both", so the product of the two halves is a feature of its own."""
    found, changed = suspect.features, suspect.change.chance
    in_words = min(found["old_value"], found["old_words"] * 1.5, found["mostly_old"] * 1.5, 1)
    in_words *= 1 - found["doubt"]
    both = {
        "changed": changed,
        "changed_and_said": changed * max(found.get("said", 0), in_words),
        "changed_and_in_words": changed * in_words,
        "changed_and_restated": changed
        * found["restated"]
        * (1 - found["doubt"])
        * (1 - found["other_verb"]),
    }
    return Features(found | suspect.change.signs | both, suspect.statement.quote, suspect.sources)
