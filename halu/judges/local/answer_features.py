"""What words and typed values show about an answer. No model is needed for any of it."""

import math
import re

from halu.judges.local.answer_reading import Reading, among, keywords, yes_or_no
from halu.text.values import compare, find_values, is_negated
from halu.text.words import stem, terms, word_set, words

_VAGUE = word_set("""
    some something someone somebody somewhere sometime somehow certain various several few kind sort type
    thing things stuff related general generally particular specific multiple couple
""")
_CLAUSE_END = re.compile(r"[;:.!?]\s|,\s|\s(?=(?:but|and now|because|since|so|which|while|although)\s)", re.I)
_DISOWNED = re.compile(
    r"(?:\b(?:not|never|no longer|no more|used to|formerly|previously|former|instead of|rather than|quit|stopped"
    r"|gave up|left|sold|(?:moved|switched|changed|went|up|down|away)(?: \w+){0,2} from)\b|n't\b)"
    r"(?P<what>(?:(?! (?:to|for|and|now) (?!be\b)).)*)",
    re.I,
)
_OPTIONS = re.compile(r"(?:[,:]|\bprefers?) ([^,:]+),? or ([^,?]+)\?", re.I)


def features(reading: Reading) -> dict[str, float]:
    found = _yes_or_no(reading) if reading.asks_yes_or_no else _choice(reading)
    if found:
        return found
    return {**_wording(reading), **_values(reading), **_stance(reading)}


def _share(wanted: dict[str, str], said: dict[str, str]) -> float:
    return sum(among(term, said) for term in wanted) / len(wanted) if wanted else 1.0


def _yes_or_no(reading: Reading) -> dict[str, float]:
    stated = yes_or_no(reading.answer)
    if stated is None:
        stated = yes_or_no(reading.said[0]) if reading.said else None
    if stated is None:
        return {}
    if stated != yes_or_no(reading.reference):
        return {"other_verdict": 1.0}
    total = compare(reading.reference, reading.answer, ignore=reading.question).total
    return {"same_verdict": 1.0, "verdict_other_value": float(total.different > 0)}


def _choice(reading: Reading) -> dict[str, float]:
    """For "which came first, A or B?" both are named in the response, and the order tells."""
    match = _OPTIONS.search(reading.question)
    if not match:
        return {}
    one, other = set(terms(match[1])), set(terms(match[2]))
    options = one - other, other - one
    in_reference = [len(option & set(terms(reading.reference))) for option in options]
    if in_reference[0] == in_reference[1]:
        return {}
    right = in_reference.index(max(in_reference))
    deciding = [
        sentence for sentence in reading.said if re.search(r"\b(first|therefore|so)\b", sentence, re.I)
    ]
    for sentence in [*reversed(deciding), *reading.said]:
        for term in terms(sentence):
            if term in options[0] | options[1]:
                return {"same_verdict" if term in options[right] else "other_verdict": 1.0}
    return {}


def _wording(reading: Reading) -> dict[str, float]:
    wanted, said = reading.wanted, keywords(reading.answer)
    reference = find_values(reading.reference)
    if not wanted and not (reference.dates or reference.quantities):
        wanted = keywords(reading.reference)
    if not wanted:
        return {"only_values": 1.0}
    recall = _share(wanted, said)
    new = reading.news(reading.answer)
    extra = sum(not among(term, wanted) for term in new)
    items = [_share(item, said) for item in reading.items] or [recall]
    listed = len(items) > 1
    either = bool(re.search(r"\bor\b", reading.reference))
    return {
        "recall": recall,
        "all_words": float(recall == 1),
        "no_words": float(recall == 0),
        "missing_words": math.log1p(len(wanted) * (1 - recall)),
        "precision": 1 - extra / len(new) if new else 0.0,
        "extra_words": math.log1p(min(extra, 8)),
        "replaced": float(recall < 1 and extra > 0),
        "item_missing": float(listed and min(items) == 0),
        "all_items": float(listed and min(items) > 0),
        "either": float(either and recall > 0),
        "last_word": float(among(list(wanted)[-1], said)),
        "first_word": float(among(next(iter(wanted)), said)),
        "long_reference": math.log1p(len(wanted)),
        "long_response": float(len(" ".join(reading.said).split()) > 45),
    }


def _values(reading: Reading) -> dict[str, float]:
    agreement = compare(reading.reference, reading.answer, ignore=reading.question)
    dates, quantities, names = agreement.dates, agreement.quantities, agreement.names
    found = {
        "date_same": float(dates.wanted > 0 and dates.same == dates.wanted),
        "date_vaguer": float(dates.vaguer > 0),
        "date_different": float(dates.different > 0),
        "date_absent": float(dates.absent > 0),
        "number_same": float(quantities.wanted > 0 and quantities.same == quantities.wanted),
        "number_different": float(quantities.different > 0),
        "number_absent": float(quantities.absent > 0),
        "name_same": float(names.wanted > 0 and names.same == names.wanted),
        "name_different": float(names.different > 0),
        "name_absent": float(names.absent > 0),
    }
    if quantities.same < quantities.wanted:
        elsewhere = compare(reading.reference, " ".join(reading.said), ignore=reading.question).quantities
        found["number_elsewhere"] = float(elsewhere.same == elsewhere.wanted)
    return found


def _stance(reading: Reading) -> dict[str, float]:
    vague = _VAGUE.intersection(words(reading.answer)) - set(words(f"{reading.reference} {reading.question}"))
    return {
        "vague": float(bool(vague) and len(reading.answer.split()) < 20),
        "negation_differs": float(
            is_negated(reading.reference) != is_negated(reading.answer) and len(reading.answer.split()) < 20
        ),
    }
