"""A sound memory, and faults to plant in it one at a time.

It is handed the gold, so that it is perfect until a fault is planted, and what it gets wrong has one known cause.
"""

import itertools
import random
from collections import defaultdict
from dataclasses import dataclass, replace

from halu.memory_points.history import Question
from halu.memory_points.timeline import Timeline

STAGE_OF = {
    "drops facts": "extraction",
    "stores the assistant's claims": "extraction",
    "ignores updates": "update",
    "keeps both values": "update",
    "wipes neighbours on update": "update",
    "misses on search": "retrieval",
    "misreads the context": "reasoning",
}


@dataclass
class Row:
    point: object
    outdated: bool = False

    def shown(self):
        return {"text": self.point.text, "id": self.point.id, "outdated": self.outdated}


def planted(histories, fault=None, rate=0.0):
    """A system class for these histories, which must be run in this order."""
    waiting, false_claims = list(histories), itertools.count()

    def strikes(*place):
        return random.Random(str(place)).random() < rate

    class Planted:
        def __init__(self):
            self.rows = defaultdict(dict)

        def add(self, user, session):
            if user not in self.rows:
                self.history, self.session = waiting.pop(0), -1
                self.timeline = Timeline(self.history)
            self.session, self.asked = self.session + 1, 0
            rows, made = self.rows[user], []
            for point in self.history.sessions[self.session].scored_points:
                # Distractors are too few to leave to chance.
                hit = (
                    next(false_claims) * rate % 1 < rate
                    if point.distractor
                    else strikes(self.history.id, point.id)
                )
                if point.distractor and not (hit and fault == "stores the assistant's claims"):
                    continue
                if (
                    hit
                    and fault == ("ignores updates" if point.is_update else "drops facts")
                    and not point.distractor
                ):
                    continue
                if hit and fault == "wipes neighbours on update" and point.supersedes:
                    others = [id for id in rows if id not in point.supersedes and not rows[id].outdated]
                    for id in random.Random(point.id).sample(others, min(3, len(others))):
                        del rows[id]
                rows[point.id] = Row(point)
                made.append(point.text)
            for row in rows.values():
                row.outdated = row.outdated or self.is_retired(rows, row.point)
            return made

        def is_retired(self, rows, point):
            if point.distractor or self.timeline.is_valid(point, self.session):
                return False
            successors = self.timeline.successors(point, self.session)
            if not successors:
                end = self.timeline.end(point, self.session)
                return bool(end and end <= self.timeline.now(self.session))
            if fault == "keeps both values":
                return not all(strikes(self.history.id, new.id) for new in successors)
            return (
                any(new.id in rows or self.is_retired(rows, new) for new in successors)
                or fault != "ignores updates"
            )

        def memories(self, user):
            return [row.shown() for row in self.rows[user].values()]

        def search(self, user, query, k):
            questions = self.history.sessions[self.session].questions
            self.question = questions[self.asked] if self.asked < len(questions) else None
            self.asked += 1
            rows = self.rows[user]
            if self.question:
                wanted = [self.history.points[id] for id in self.question.evidence]
            else:
                wanted = [point for point in self.history.points.values() if point.text == query][::-1]
            words = set(query.lower().split())
            rest = sorted(rows.values(), key=lambda row: -len(words & set(row.point.text.lower().split())))
            rivals = [row for row in rows.values() if not row.outdated and self.misleads(row.point, wanted)]
            found = [
                *rivals,
                *(rows[p.id] for p in wanted if p.id in rows),
                *(r for r in rest if not r.outdated),
            ]
            if (
                fault == "misses on search"
                and self.question
                and strikes(self.history.id, self.session, self.asked)
            ):
                found = [row for row in found if row.point.text not in {point.text for point in wanted}]
            return list({row.point.id: row.shown() for row in found}.values())[:k]

        def misleads(self, other, wanted):
            topic = self.question.metadata if self.question else {}
            on_topic = (other.subject, other.attribute) == (topic.get("subject", ""), topic.get("attribute"))
            return any(self.rivals(other, point) for point in wanted) or (other.distractor and on_topic)

        def rivals(self, other, point):
            """Whether `other` gives another value for what `point` is about."""
            if other.distractor:
                return (other.subject, other.attribute) == (point.subject, point.attribute) and bool(
                    other.attribute or other.metadata.get("index", 0) == point.metadata.get("index", 0) + 100
                )
            earlier = [self.history.points[id] for id in point.supersedes]
            ended = not self.timeline.is_valid(other, self.session) and other.text != point.text
            return ended and any(old.id == other.id or self.rivals(other, old) for old in earlier)

        def answer(self, user, question, context):
            asked, served = (
                self.question,
                [self.history.points[memory.id] for memory in context if not memory.outdated],
            )
            wanted = [self.history.points[id] for id in asked.evidence]
            if fault == "misreads the context" and strikes(self.history.id, self.session, self.asked):
                wrong = [point for point in served if point not in wanted]
                return wrong[-1].text if wrong and self.asked % 2 else "It was the Heron Street laundrette."
            for other in served if not asked.as_of else ():
                if self.misleads(other, wanted):
                    return other.value if other.value and self.asked % 2 else other.text
            if asked.unanswerable or not all(self.can_read(point, context) for point in wanted):
                return "I don't know."
            return asked.answer

        def can_read(self, point, context):
            """Any fact about "Ana's brother Otto" also tells what the brother is called."""
            implied = point.text.rstrip(".").replace(" is called ", " ") if point.value else point.text
            return any(point.text == memory.text or implied in memory.text for memory in context)

    return Planted


def asking_about_distractors(history):
    """With a question on each thing that the assistant got wrong: few generated ones happen to be."""
    timeline, sessions = Timeline(history), []
    for number, session in enumerate(history.sessions):
        added = []
        for false in (point for point in session.points if point.distractor):
            true = [
                p
                for p in timeline.valid(number)
                if (p.subject, p.attribute) == (false.subject, false.attribute)
            ]
            added.append(
                Question(
                    text=f"What is {false.subject}'s {false.attribute}?",
                    answer=", ".join(point.value for point in true),
                    evidence=[point.id for point in true],
                    unanswerable=not true,
                    metadata={"subject": false.subject, "attribute": false.attribute},
                )
            )
        sessions.append(replace(session, questions=(*session.questions, *added)))
    return replace(history, sessions=tuple(sessions))
