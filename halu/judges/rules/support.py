"""Is this memory backed by what the user said, or by the session's true points?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from halu.encoders.local import LocalModels
from halu.judges.cases import SupportCase, Turn
from halu.judges.rules import matching
from halu.judges.rules.evidence import Features
from halu.judges.rules.matching import Match, add_entailment, match, partly_stated, similarities
from halu.judges.rules.statements import Statement, read, same_words, user_of
from halu.records.verdicts import Verdict
from halu.text.english.person import USER, split_speaker
from halu.text.stamps import split_stamp
from halu.text.words import words

SIGNS = matching.SIGNS | {"words_in_premise": 1, "only_assistant": -1, "echoes_assistant": -1}

_EMBEDDED = 5  # a dialogue is long, and a memory keeps enough of its words to find the place
_SHORT_REPLY = 8  # words; such a reply means little without the question
_AGREES = re.compile(
    r"\W*(?:yes|yeah|yep|yup|correct|right|exactly|indeed|sure|that['’]s (?:right|correct|it))\b", re.I
)
_DISAGREES = re.compile(r"\W*(?:no|nope|nah|not|never|i (?:do|am|have)(?: not|n['’]t))\b", re.IGNORECASE)
_ABOUT_ASSISTANT = re.compile(
    r"(?:^|\bthe )assistant (?:[a-z]+(?:ed|s)|said|told|gave)\b|\bwas (?:advised|told|recommended)\b",
    re.IGNORECASE,
)
_OPEN_QUESTION = re.compile(r"\b(?:what|which|who|whose|where|when|why|how)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Session:
    """Each part is read when first needed: a memory that is a whole turn needs only the points."""

    dialogue: tuple[Turn, ...]
    true_points: tuple[str, ...]
    user: str | None

    @cached_property
    def points(self) -> list[Statement]:
        return [each for point in self.true_points for each in read(point, self.user)]

    @cached_property
    def assistant(self) -> list[Statement]:
        return [each for turn in self.dialogue if turn.role == "assistant" for each in self._read(turn)]

    @cached_property
    def backing(self) -> list[tuple[int, Statement]]:
        """The true points, and what the user said or agreed to."""
        said = list(self.points)
        for before, turn in zip((None, *self.dialogue), self.dialogue, strict=False):
            if turn.role != "assistant":
                reply = self._read(turn)
                said += reply
                if before and before.role == "assistant" and reply and _may_confirm(before, reply[0]):
                    said += _confirmed(self._read(before), reply)
        return [(0, each) for each in said]

    @cached_property
    def backed_terms(self) -> set[str]:
        return {term for _, each in self.backing for term in each.terms}

    def nearest_of_assistant(self, claim: Statement, memory: str) -> Statement | None:
        """Where the memory is one of its turns, that mostly has all of the claim, and the rest need not be read."""
        copied = (turn for turn in self.dialogue if turn.role == "assistant" and turn.content == memory)
        whole = (each for turn in copied for each in self._read(turn) if claim.share_in(each.terms) == 1)
        return next(whole, None) or max(
            self.assistant, key=lambda each: claim.share_in(each.terms), default=None
        )

    def _read(self, turn: Turn) -> Sequence[Statement]:
        if turn.role == "assistant":
            return read(turn.content, self.user, "assistant")
        own = not turn.speaker or not self.user or set(words(turn.speaker)) <= {*words(self.user), "user"}
        return read(turn.content, self.user, USER if own else turn.speaker)


_session = lru_cache(maxsize=16)(_Session)


def examine(cases: Sequence[SupportCase], models: LocalModels | None) -> list[Features | Verdict]:
    findings = [_examine(case, models) for case in cases]
    add_entailment([each for found, _ in findings if isinstance(found, list) for each in found], models)
    return [
        found.model_copy(update={"on_target": on_target})
        if isinstance(found, Verdict)
        else Features(
            {}, on_target=on_target, parts=tuple(replace(each.evidence(), sources=()) for each in found)
        )
        for found, on_target in findings
    ]


def label(case: SupportCase, evidence: Features, correct: bool) -> str:
    if correct:
        return "full"
    partly = partly_stated(evidence.features) and not evidence.features.get("echoes_assistant")
    return "partial" if partly else "none"


def _examine(case: SupportCase, models: LocalModels | None) -> tuple[Verdict | list[Match], bool]:
    user = user_of(case.user, *case.points, case.memory)
    session = _session(case.dialogue, case.points, user)
    claims = [claim for claim in read(case.memory, user) if claim.terms]
    claims = [claim for claim in claims if not claim.asks] or claims
    if any(same_words(case.memory, point) for point in case.points):
        return Verdict(label="full", confidence=1.0, quote=case.memory), True
    on_target = bool(claims) and all(_on_target(claim, session.points, models) for claim in claims)
    if verdict := _copied(case, user, claims, session):
        return verdict, on_target
    if not claims:
        return Verdict(label="none", confidence=0.5), False
    return [_match(claim, session, case.memory, models) for claim in claims], on_target


def _copied(
    case: SupportCase, user: str | None, claims: list[Statement], session: _Session
) -> Verdict | None:
    """The verdict on a memory that is a whole turn, as a verbatim store keeps them."""
    bare = split_speaker(split_stamp(case.memory)[1], user)[1]
    roles = {
        turn.role
        for turn in case.dialogue
        if same_words(turn.content, bare) or same_words(turn.content, case.memory)
    }
    if roles - {"assistant"}:
        return Verdict(label="full", confidence=1.0, quote=bare)
    if not roles or len(claims) < 2:
        return None
    # A reply of several sentences is advice and small talk. At best it repeats something that the user said.
    repeats = [
        claim
        for claim in claims
        if claim.share_in(session.backed_terms) >= 0.7
        and any(claim.share_in(each.terms) >= 0.7 for _, each in session.backing)
    ]
    if len(repeats) == len(claims):
        return None
    return Verdict(label="partial" if repeats else "none", confidence=0.9, quote=(repeats or claims)[0].quote)


def _match(claim: Statement, session: _Session, memory: str, models: LocalModels | None) -> Match:
    if _ABOUT_ASSISTANT.search(claim.text):
        return match(claim, [*session.backing, *((0, each) for each in session.assistant)], models, _EMBEDDED)
    found = match(claim, session.backing, models, _EMBEDDED)
    if found.features["other_slot"] < 1:  # in a long memory, one other word is mostly the store's own wording
        found.features["rival"] = 0.0
    if nearest := session.nearest_of_assistant(claim, memory):
        theirs = nearest.terms.keys()
        only_theirs = sum(claim.terms[term] for term in (theirs & claim.terms.keys()) - session.backed_terms)
        found.features["only_assistant"] = min(only_theirs / 2, 1.0)
        echo = claim.share_in(theirs) >= 0.85 and found.features["words_in_premise"] < 0.7
        found.features["echoes_assistant"] = float(echo)
    return found


def _on_target(claim: Statement, points: list[Statement], models: LocalModels | None) -> bool:
    """Whether some true point is on the same topic, whatever it says of it."""
    if not models:
        return any(claim.share_in(point.terms) >= 0.2 for point in points)
    if any(max(claim.share_in(point.terms), point.share_in(claim.terms)) >= 0.3 for point in points):
        return True
    return max(similarities(claim, points, models), default=0) >= 0.45


def _may_confirm(asked: Turn, answer: Statement) -> bool:
    return "?" in asked.content or bool(_AGREES.match(answer.quote))


def _confirmed(asked: Sequence[Statement], reply: Sequence[Statement]) -> list[Statement]:
    """What the user makes their own by answering the assistant's last sentence."""
    if not asked or not reply:
        return []
    question, answer = asked[-1], reply[0]
    agrees = _AGREES.match(answer.quote) and (question.asks or len(asked) == 1)
    fills_in = (
        question.asks and _OPEN_QUESTION.search(question.text) and len(answer.quote.split()) <= _SHORT_REPLY
    )
    if _DISAGREES.match(answer.quote) or not (agrees or fills_in):
        return []
    return [Statement(f"{question.text} {answer.text.rstrip('?')}", f"{question.quote} {answer.quote}")]
