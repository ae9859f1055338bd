"""Does a memory word an old value that the new fact contradicts as still true?

Three things must hold of one statement: the new fact contradicts the old, the statement says the old, and
it says so of the present. Each statement that might is a part of the evidence, and any one makes it stale.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from halu.judges.cases import StaleCase
from halu.judges.local.coverage import holds
from halu.judges.local.evidence import Evidence
from halu.judges.local.matching import log_odds, similarities
from halu.judges.local.statements import (
    Statement,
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
from halu.text.tense import split_tenses, without_replaced
from halu.text.values import compare
from halu.text.words import words

_MOST_SUSPECTS = 4
_EMBEDDED = 20


@dataclass
class _Suspect:
    source: int
    statement: Statement  # only what it says of the present
    old: Statement
    new: Statement
    features: dict[str, float]


def examine(cases: Sequence[StaleCase], models: LocalModels | None) -> list[Evidence | Ruling]:
    suspects = [_suspects(case, models) for case in cases]
    if models:
        _add_entailment([each for found in suspects for each in found], models)
    return [
        Evidence(
            {}, parts=tuple(Evidence(each.features, each.statement.quote, (each.source,)) for each in found)
        )
        if found
        else Ruling(label="clear", confidence=0.95)
        for found in suspects
    ]


def label(case: StaleCase, evidence: Evidence, correct: bool) -> str:
    return "clear" if correct else "stale"


def _suspects(case: StaleCase, models: LocalModels | None) -> list[_Suspect]:
    user = user_of(case.user, case.new, *case.old)
    whole = read_whole(case.new, user)
    new = _present(whole)
    olds = [_present(read_whole(text, user)) for text in case.old]
    statements = [
        (source, Statement(each.now, each.quote))
        for source, memory in enumerate(case.memories)
        if not same_words(memory, case.new)
        for each in read(memory, user)
        if each.now and not each.asks
    ]
    found: dict[int, tuple[float, _Suspect]] = {}
    for old in olds:
        nearest = sorted(range(len(statements)), key=lambda i: -old.share_in(statements[i][1].terms))[
            :_EMBEDDED
        ]
        alike = (
            similarities(old, [statements[i][1] for i in nearest], models) if models else [0.0] * len(nearest)
        )
        change = _change(old, new, whole, case)
        if models:
            change["new_like_old"] = similarities(old, [new], models)[0]
        for index, similarity in zip(nearest, alike, strict=True):
            source, statement = statements[index]
            features = (
                change | _says_old(statement, old, new, case) | ({"similarity": similarity} if models else {})
            )
            rank = (
                features["old_words"]
                + features["old_value"]
                + similarity
                - features["new_value"]
                - features["someone_else"]
            )
            if (features["old_words"] >= 0.25 or similarity >= 0.35) and rank > found.get(index, (-9,))[0]:
                found[index] = rank, _Suspect(source, statement, old, new, features)
    return [suspect for _, suspect in sorted(found.values(), key=lambda pair: -pair[0])][:_MOST_SUSPECTS]


def _present(statement: Statement) -> Statement:
    return Statement(statement.now or without_replaced(statement.text).now, statement.quote)


def _change(old: Statement, new: Statement, whole: Statement, case: StaleCase) -> dict[str, float]:
    """Signs that the new fact takes the old one's place, or only adds to it."""
    gone = old.terms.keys() - new.terms.keys() - FILLER
    values = compare(old.text, new.text)
    turned = (new.terms.keys() - old.terms.keys()) & ENDINGS
    return {
        "old_kept": old.share_in(new.terms),
        "old_all_kept": float(not gone),
        "named_as_replaced": float(bool(gone & weighted_terms(split_tenses(whole.text).past).keys())),
        "value_changed": float(bool(values.quantities.different or values.dates.different)),
        "name_changed": float(bool(values.names.different)),
        "reversed": float(denies(old.clause_about(new)) != denies(new.clause_about(old))),
        "ended": float(bool(turned)),
        "says_change": float(bool(whole.terms.keys() & CHANGES)),
        "says_also": float(bool(ADDITIONS.intersection(words(whole.text)))),
    }


def _says_old(statement: Statement, old: Statement, new: Statement, case: StaleCase) -> dict[str, float]:
    def share(terms: dict[str, float]) -> float:
        return sum(w for t, w in terms.items() if t in statement.terms) / sum(terms.values())

    only_old = {t: w for t, w in old.terms.items() if t not in new.terms and t not in FILLER}
    only_new = {t: w for t, w in new.terms.items() if t not in old.terms and t not in FILLER}
    clause = statement.clause_about(old)
    extra = weighted_terms(clause).keys() - old.terms.keys()
    values = compare(old.text, statement.text).total
    features = {
        "old_words": old.share_in(statement.terms),
        "old_value": share(only_old) if only_old else old.share_in(statement.terms),
        "new_value": share(only_new) if only_new else 0.0,
        "lacks_old_value": float(bool(values.different or values.absent)),
        "mostly_old": Statement(clause).share_in(old.terms),
        "negated": float(denies(clause) != denies(old.clause_about(statement))),
        "says_ended": float(bool(extra & ENDINGS)),
        "hedged": float(bool(extra & HEDGES) and not old.terms.keys() & HEDGES),
        "someone_else": float(
            bool(statement.people - old.terms.keys() or old.people - statement.terms.keys())
        ),
    }
    if case.old_values:
        held = any(holds(statement.text, value) for value in case.old_values)
        features |= {"old_value": float(held), "lacks_old_value": float(not held)}
    return features


def _add_entailment(suspects: list[_Suspect], models: LocalModels) -> None:
    changes = models.entail([(each.new.text, each.old.text) for each in suspects]).tolist()
    says = models.entail([(each.statement.text, each.old.text) for each in suspects]).tolist()
    clashes = models.entail([(each.new.text, each.statement.text) for each in suspects]).tolist()
    back = models.entail([(each.old.text, each.statement.text) for each in suspects]).tolist()
    back2 = models.entail([(each.old.text, each.new.text) for each in suspects]).tolist()
    for each, change, said, clash, b, b2 in zip(suspects, changes, says, clashes, back, back2, strict=True):
        each.features |= {
            "new_contradicts_old": log_odds(change[2]),
            "old_contradicts_new": log_odds(b2[2]),
            "entails_old": log_odds(said[0]),
            "contradicts_old": said[2],
            "new_contradicts_it": log_odds(clash[2]),
            "old_entails_it": log_odds(b[0]),
            "all_three": min(change[2], max(said[0], b[0])),
        }
