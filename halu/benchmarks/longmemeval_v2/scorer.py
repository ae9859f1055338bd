"""LongMemEval-V2's six scorers. Four are rules, and two are questions for a judge."""

import re

from halu.benchmarks.longmemeval_v2.scorer_specs import ScorerSpec
from halu.records.verdicts import Criterion, Verdict
from halu.text.english.abstention import abstains, final_answer, says_unknown

FOR_A_JUDGE: dict[str, Criterion] = {
    "llm_abstention_checker": "false_premise",
    "llm_gotchas_checker": "one_insight",
}

_FILLER = re.compile(r"AND|FINAL|(ANSWER|CHOICE|LETTER|OPTION)S?")


def exact_verdict(spec: ScorerSpec, response: str, reference: str) -> Verdict | None:
    """None where it takes a judge."""
    answer = final_answer(response)
    if says_unknown(response):
        label = "omission"
    elif spec.name in FOR_A_JUDGE:
        return None
    elif _matches(spec, answer, reference):
        label = "correct"
    else:
        label = "omission" if abstains(answer) else "hallucination"
    return Verdict(label=label, confidence=1.0, quote=answer[:200])


def _matches(spec: ScorerSpec, answer: str, reference: str) -> bool:
    if spec.name == "mc_choice_match":
        return _same(spec, _choice(spec, answer), reference.strip().upper())
    if spec.name == "mc_choice_set_match":
        return _same(spec, _letters(answer), _letters(reference))
    parts = re.split("|".join(map(re.escape, spec.separators)), reference) if spec.separators else [reference]
    phrases, text = [phrase for part in parts if (phrase := _normal(spec, part))], _normal(spec, answer)
    if spec.require_non_empty and not (phrases and text):
        return False
    start = 0
    for phrase in phrases:
        if not (found := re.search(rf"\b{re.escape(phrase)}\b", text[start:])):
            return False
        if spec.name == "norm_phrase_set_match_ordered":
            start += found.end()
    return True


def _same(spec: ScorerSpec, given: object, wanted: object) -> bool:
    return given == wanted and (bool(given) or not spec.require_non_empty)


def _normal(spec: ScorerSpec, text: str) -> str:
    text = text.lower() if spec.lower else text
    text = re.sub(r"[-_,;]" if spec.normalize_hyphen else "[,;]", " ", text)
    return " ".join((re.sub(r"[^\w\s]", "", text) if spec.strip_punct else text).split())


def _choice(spec: ScorerSpec, answer: str) -> str:
    inner = re.search(r"\\boxed\{([^}]*)\}", answer)
    text = re.sub(r"\b(choice|option)\b", "", inner[1] if inner else answer, flags=re.IGNORECASE)
    return text.translate(str.maketrans("", "", spec.strip_chars)).strip().upper()


def _letters(text: str) -> set[str]:
    return {
        letter for run in re.findall("[A-Z]+", text.upper()) if not _FILLER.fullmatch(run) for letter in run
    }
