"""The part of a chat turn that a question rests on."""

from halu.text.words import sentences, terms


def needed_part(turn: str, question: str, reference: str) -> str:
    """The sentences that hold the answer, or else the one nearest to the question.

    A turn says much besides, and a memory that drops the rest has lost nothing that the question needs.
    """
    parts = sentences(turn)
    asked = set(terms(question))
    missing = set(terms(reference)) - asked
    chosen: list[str] = []
    while parts:
        best = max(
            parts,
            key=lambda part: (
                2 * len(missing.intersection(terms(part))) + len(asked.intersection(terms(part)))
            ),
        )
        if chosen and missing.isdisjoint(terms(best)):
            break
        if not chosen and (missing | asked).isdisjoint(terms(best)):
            return turn
        chosen.append(best)
        parts.remove(best)
        missing -= set(terms(best))
        asked = set()
    return " ".join(part for part in sentences(turn) if part in chosen) or turn
