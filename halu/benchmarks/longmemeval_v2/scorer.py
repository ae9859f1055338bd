"""LongMemEval-V2's six scorers. Four are rules, and two are questions for a judge.

The answer is what the last `\\boxed{}` holds, or else the whole response. `UNKNOWN` scores 0 on every question.
Each question names its scorer:

- `norm_phrase_set_match`, `norm_phrase_set_match_ordered`, `mc_choice_match` and `mc_choice_set_match` follow the
  official rule and its options, under every judge.
- `llm_abstention_checker` asks the judge whether the response names the question's false premise. A bare "don't
  know" is wrong here, although `qa.abstention` counts it.
- `llm_gotchas_checker` asks the judge whether the response has one of the reference's insights and contradicts
  none.

The slice `ability` is `static`, `dynamic`, `procedure`, `gotchas`, or `premise` for the abstention questions.
`category` is one of the first four, each with its abstention questions. LAFS, the leaderboard's score, is the best
accuracy within a time limit, averaged over the logarithm of the limit from 1 to 200 seconds.

A leaderboard entry needs the official reader and judge. halu differs from the official harness in these ways:

- The official context is 200,000 tokens of Qwen3.5-9B, text and images together. halu counts four characters as a
  token and does not count images. An accessibility tree may take more tokens than that, so lower `--context-chars`
  if the reader's window is tight.
- The official harness keeps whole items while they fit. halu cuts the last one where the budget ends.
- An official backend can read the question's type and answer. A system in halu cannot.
- The official reader is Qwen3.5-9B, which is told about the environment and to box its answer. halu takes any
  reader, and its "I don't know." counts as `UNKNOWN`. `--reader-prompt` replaces its instructions.
- The official judge is GPT-5.2. halu gives an LLM judge the two rules in its own words, and `local` and `lexical`
  just compare the response with the reference.
- The official domains are run apart and weighted by their questions. halu makes one run, to the same effect.
"""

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
