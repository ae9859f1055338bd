"""What words and typed values show about an answer. No model is needed for any of it."""

import math

from halu.judges.local import answer_stance as stance
from halu.judges.local.answer_reading import Reading, among, items, keywords, share
from halu.text.values import find_values
from halu.text.words import stem, word_set, words

_VAGUE = word_set("""
    some something someone somebody somewhere sometime somehow certain various several few kind sort type
    thing things stuff related general generally particular specific multiple couple
""")


def features(reading: Reading) -> dict[str, float]:
    """Those that are 0 are left out."""
    verdict = stance.same_verdict(reading)
    if verdict is None:
        answer = stance.asserted(reading)
        found = {**_values(reading, answer), **_wording(reading, answer), **_faults(reading, answer)}
        if reading.found_in(answer) == 1:
            found = _when_all_is_there(reading, found)
    elif verdict:
        other_value = reading.values_in(stance.asserted(reading)).total.different > 0 and not reading.is_long
        found = {"same_verdict": 1, "verdict_other_value": other_value}
    else:
        found = {"other_verdict": 1}
    return {name: float(value) for name, value in found.items() if value}


def _when_all_is_there(reading: Reading, found: dict[str, float]) -> dict[str, float]:
    """Further words no longer suggest another answer: a whole remembered sentence is as right as a phrase."""
    kept = ("hedged", "out_of_order", "date_narrower", "extra_items")
    return {"all_there": 1, **{name: found.get(name, 0) for name in kept}}


def _wording(reading: Reading, answer: str) -> dict[str, float]:
    wanted, said = reading.wanted, [*map(stem, words(answer))]
    if not wanted:
        return {"only_values": 1}
    recall = share(wanted, said)
    extra = sum(not among(term, wanted) for term in reading.news(answer))
    parts = [share(part, said) for item in items(reading.reference) if (part := reading.news(item))]
    offered = [part for item in items(answer) if (part := reading.news(item))]
    is_list = len(offered) > 1 and all(len(part) <= 2 for part in offered) and len(said) < 4 * len(offered)
    return {
        "recall": recall,
        "no_words": recall == 0,
        "missing_words": math.log1p(len(wanted) * (1 - recall)),
        "extra_words": math.log1p(min(extra, 8)),
        "item_missing": len(parts) > 1 and min(parts) == 0,
        "all_items": len(parts) > 1 and min(parts) > 0,
        "extra_items": is_list and any(share(part, wanted) == 0 for part in offered),
        "either": "or" in words(reading.reference) and recall > 0,
        "last_word": among(wanted[-1], said),
        "first_word": among(wanted[0], said),
        "long_reference": math.log1p(len(wanted)),
        "long_response": reading.is_long,
    }


def _values(reading: Reading, answer: str) -> dict[str, float]:
    agreement = reading.values_in(answer)
    dates, numbers, names = agreement.dates, agreement.quantities, agreement.names
    spelt = find_values(answer).dates
    elsewhere = reading.values_in(" ".join(reading.said)).quantities if reading.is_long else numbers
    return {
        "date_same": 0 < dates.wanted == dates.same,
        "date_narrower": dates.same
        and not any(date.within(other) for date in find_values(reading.reference).dates for other in spelt),
        "date_vaguer": dates.vaguer > 0,
        "date_different": dates.different > 0,
        "date_absent": dates.absent > 0,
        "number_same": 0 < numbers.wanted == numbers.same,
        "number_different": numbers.different > 0,
        "number_absent": numbers.absent > 0,
        "number_elsewhere": elsewhere.same > numbers.same,
        "name_different": names.different > 0,
        "name_absent": names.absent > 0,
    }


def _faults(reading: Reading, answer: str) -> dict[str, float]:
    vague = _VAGUE.intersection(words(answer)) - set(words(f"{reading.reference} {reading.question}"))
    return {
        "vague": bool(vague) and not reading.is_long,
        "set_aside": reading.found_in(reading.answer) - reading.found_in(answer),
        "hedged": stance.hedges(reading),
        "out_of_order": stance.out_of_order(reading),
    }
