"""Ways in which a statement can share a claim's words and still say something else."""

from difflib import SequenceMatcher

from halu.judges.rules.idioms import ENDINGS, FILLER, HEDGES
from halu.judges.rules.statements import Statement, about_someone_else, denies, weighted_terms
from halu.text.english.person import USER, last_person
from halu.text.english.tense import without_replaced
from halu.text.english.values import find_values


def doubts_about(claim: Statement, statement: Statement) -> dict[str, float]:
    if _only_introduces(claim, statement):
        return dict.fromkeys(("negated", "past", "hedged", "someone_else"), 0.0)
    ours, theirs = claim.clause_about(statement), statement.clause_about(claim)
    extra = weighted_terms(without_replaced(theirs).now).keys() - claim.terms.keys()
    shared = statement.terms.keys() & weighted_terms(claim.now).keys() - FILLER
    dated_event = claim.verb.endswith("ed") and find_values(claim.text).dates  # true in any tense
    past = set() if dated_event else shared - weighted_terms(statement.now).keys()
    ended = extra & ENDINGS and not claim.terms.keys() & ENDINGS and not denies(ours)
    both_over = all(
        weighted_terms(clause).keys() & ENDINGS for clause in (ours, theirs)
    )  # "no longer", "quit"
    negated = denies(ours) != denies(theirs) and denies(claim.text) != denies(statement.text)
    goes_on = not (
        statement.terms.keys() & ENDINGS or denies(statement.text) or statement.now != statement.text
    )
    return {
        "negated": float((negated and not both_over) or (goes_on and _says_it_ended(claim))),
        "past": float(
            len(past) > len(shared) / 2 or any(claim.terms.get(t, 0) > 1 for t in past) or bool(ended)
        ),
        "hedged": float(not claim.terms.keys() & HEDGES and bool(statement.asks or extra & HEDGES)),
        "someone_else": float(about_someone_else(claim, statement)),
    }


def _says_it_ended(claim: Statement) -> bool:
    return claim.text.startswith(f"{USER} ") and not ENDINGS.isdisjoint(claim.content[:1])


def _only_introduces(claim: Statement, statement: Statement) -> bool:
    """ "I wasn't with my sister Ines" says who the sister is, whatever its tense and sense."""
    person = len(claim.content) <= 3 and last_person(statement.text)
    return bool(person and len(claim.content) > 1 and tuple(weighted_terms(person)) == claim.content)


def swaps_a_slot(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """The same frame with other words in one slot: "coffee with oat milk" against "coffee with soy milk"."""
    return aligned(ours, theirs)[1]


def aligned(ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[int, bool]:
    """How many terms come in the same order, and whether a slot between them is filled otherwise."""
    alignment = SequenceMatcher(None, ours, theirs, autojunk=False)
    in_order = sum(block.size for block in alignment.get_matching_blocks())
    same_frame = in_order >= 0.5 * min(len(ours), len(theirs)) or (in_order >= 3 and ours[:2] == theirs[:2])
    return in_order, same_frame and any(
        change == "replace" and set(ours[a:b]) - set(theirs) and set(theirs[c:d]) - set(ours)
        for change, a, b, c, d in alignment.get_opcodes()
    )
