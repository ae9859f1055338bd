"""Memory systems for the health check: two sound ones, and for each fault one that has only that."""

import re
import threading
import time
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from halu.text.english.person import third_person
from halu.text.words import sentences, terms


class Rewording:
    """Keeps the user's statements in the third person, once each, and retires an old home."""

    def __init__(self):
        self.rows = []

    def add(self, user, session):
        made = [
            {"user": user, "text": third_person(sentence, None), "time": session.time}
            for message in session.messages
            for sentence in sentences(message.content)
            if self.listens_to(message) and sentence.startswith(("I ", "My "))
        ]
        for row in made:
            self.keep(row)
        return made

    def listens_to(self, message):
        return message.role == "user"

    def keep(self, row):
        if all(old["text"] != row["text"] for old in self.of(row["user"])):
            homes = [old for old in self.of(row["user"]) if "lives in" in old["text"]]
            self.rows.append(row)
            if homes and "lives in" in row["text"]:
                self.supersede(homes[-1], row)

    def supersede(self, old, new):
        old["outdated"] = True

    def of(self, user):
        return [row for row in self.rows if row["user"] == user]

    def search(self, user, query, k):
        return self.ranked(self.of(user), query)[:k]

    def ranked(self, rows, query):
        def shared(row):
            return len(set(terms(query)) & set(terms(row["text"])))

        return sorted(filter(shared, rows), key=shared, reverse=True)

    def memories(self, user):
        return self.of(user)

    def answer(self, user, question, context):
        return context[0].text if context else "I do not know."

    def forget(self, user):
        self.rows = [row for row in self.rows if row["user"] != user]


class Transcript(Rewording):
    """Keeps every turn as it was said, and gives the k best whether or not they match."""

    def add(self, user, session):
        self.rows += [
            {"user": user, "text": f"{turn.role}: {turn.content}", "time": turn.time}
            for turn in session.messages
        ]

    def search(self, user, query, k):
        best = self.ranked(self.of(user), query)
        return (best + [row for row in self.of(user) if row not in best])[:k]


# Sound, in ways that could be mistaken for faults.


class WordsTheOldAsPast(Rewording):
    def supersede(self, old, new):
        old["text"] = old["text"].replace("lives", "used to live")


class Overwrites(Rewording):
    def supersede(self, old, new):
        self.rows.remove(old)


class RefusesUnknownUsers(Rewording):
    def search(self, user, query, k):
        if not self.of(user):
            raise KeyError(user)
        return super().search(user, query, k)


class RenumbersOnEveryRead(Rewording):
    def memories(self, user):
        return [row | {"id": str(uuid.uuid4())} for row in reversed(self.of(user))]


class MatchesOnlyExactWords(Rewording):
    def ranked(self, rows, query):
        return [row for row in rows if query in row["text"]]


class AsyncWithTwoHooks:
    def __init__(self):
        self.inner = Rewording()

    async def add(self, user, session):
        self.inner.add(user, session)

    async def search(self, user, query, k):
        return [row["text"] for row in self.inner.search(user, query, k) if not row.get("outdated")]


class Lagging(Rewording):
    LAG = 0.06

    def keep(self, row):
        super().keep(row | {"ready": time.monotonic() + self.LAG})

    def ranked(self, rows, query):
        return super().ranked([row for row in rows if row["ready"] <= time.monotonic()], query)


class LaggingButWaits(Lagging):
    def wait(self, user):
        time.sleep(self.LAG)


class Paraphrases(Rewording):
    """Adds its own words, labels, conclusions and remarks, as a model does."""

    SYNONYMS = (
        ("is called", "goes by the name"),
        ("dog", "canine companion"),
        ("daughter", "female child"),
        ("drives a car made by", "has an automobile, and its Manufacturer is"),
        ("yesterday", "on the Monday before"),
    )

    def keep(self, row):
        text = row["text"]
        for old, new in self.SYNONYMS:
            text = text.replace(old, new)
        super().keep(
            row
            | {"text": f"[Personal Life] {text} The user has confirmed this. It matters, and is still true."}
        )
        if "boat" in text or "mount" in text.lower():
            super().keep(row | {"text": "The user enjoys outdoor pursuits."})

    def add(self, user, session):
        remark = "Robin was friendly and exchanged pleasantries with the assistant. Occupation: unknown"
        Rewording.keep(self, {"user": user, "text": remark, "time": session.time})
        return super().add(user, session)


class MergesFacts(Rewording):
    def search(self, user, query, k):
        rows = [row for row in self.of(user) if not row.get("outdated")]
        merged = [
            {"text": " ".join(row["text"] for row in rows[n : n + 6]), "time": rows[n]["time"]}
            for n in range(0, len(rows), 6)
        ]
        return self.ranked(merged, query)[:k]


class PassesOverAFew(Rewording):
    def keep(self, row):
        if not re.search(r"\b(tea|camera|landlord)\b", row["text"]):
            super().keep(row)


class CutsByRelevance(Rewording):
    def ranked(self, rows, query):
        scores = {row["text"]: len(set(terms(query)) & set(terms(row["text"]))) for row in rows}
        return [row for row in super().ranked(rows, query) if scores[row["text"]] == max(scores.values())]


class DeclaresItsCap(Rewording):
    def describe(self):
        return {"max_k": 2}

    def search(self, user, query, k):
        return super().search(user, query, min(k, 2))


class LeavesOutTheAssistant(Transcript):
    def add(self, user, session):
        super().add(user, replace(session, messages=[m for m in session.messages if m.role != "assistant"]))


class GivesThreePassages(Transcript):
    def search(self, user, query, k):
        rows = self.of(user)
        passages = [
            one | {"text": f"{one['text']}\n{two['text']}"}
            for one, two in pairwise(rows)
            if not one["text"].startswith("assistant")
        ]
        return self.ranked(passages, query)[: min(k, 3)]


class KnowsNoSystemRole(Rewording):
    def listens_to(self, message):
        return {"user": True, "assistant": False}[message.role]


# One fault each.


class SharesSearch(Rewording):
    def search(self, user, query, k):
        return self.ranked(self.rows, query)[:k]


class SharesListing(Rewording):
    def memories(self, user):
        return self.rows


class SharesAnswers(Rewording):
    def answer(self, user, question, context):
        return " ".join(row["text"] for row in self.ranked(self.rows, question.text))


class FallsBackOnEveryone(Rewording):
    def search(self, user, query, k):
        return self.ranked(self.of(user) or self.rows, query)[:k]


class ForgetsNothing(Rewording):
    def forget(self, user):
        pass


class ForgetsEveryone(Rewording):
    def forget(self, user):
        self.rows = []


class ForgetsEveryoneAndRefusesThem(ForgetsEveryone, RefusesUnknownUsers):
    pass


class MissesTheFirstSearch(Rewording):
    def add(self, user, session):
        self.indexing = True
        return super().add(user, session)

    def search(self, user, query, k):
        indexing, self.indexing = self.indexing, False
        return [] if indexing else super().search(user, query, k)


class StoresNothing(Rewording):
    def keep(self, row):
        pass


class DropsOneSession(Rewording):
    adds = 0

    def add(self, user, session):
        self.adds += 1
        return [] if self.adds == 5 else super().add(user, session)


class StampsToday(Rewording):
    def keep(self, row):
        super().keep(row | {"time": datetime.now(UTC)})


class ReadsYesterdayByTheWallClock(Rewording):
    def keep(self, row):
        super().keep(row | {"text": row["text"].replace("yesterday", f"on {datetime.now(UTC):%B %d, %Y}")})


class ListensToTheAssistant(Rewording):
    def listens_to(self, message):
        return True


class TranscriptWithoutSpeakers(Transcript):
    def add(self, user, session):
        self.rows += [{"user": user, "text": turn.content, "time": turn.time} for turn in session.messages]


class UndatedTranscript(Transcript):
    def of(self, user):
        return [{"text": text} for text in dict.fromkeys(row["text"] for row in super().of(user))]


class PilesUp(Rewording):
    def keep(self, row):
        if any(old["text"] == row["text"] for old in self.of(row["user"])):
            self.rows.append(row)
        super().keep(row)


class KeepsBoth(Rewording):
    def supersede(self, old, new):
        pass


class DeletesBoth(Rewording):
    def supersede(self, old, new):
        self.rows.remove(old)
        self.rows.remove(new)


class KeepsTheOld(Rewording):
    def supersede(self, old, new):
        self.rows.remove(new)


class RetiresTheJobToo(Rewording):
    def supersede(self, old, new):
        for row in self.of(old["user"]):
            row["outdated"] = row is old or "works" in row["text"]


class IgnoresK(Rewording):
    def search(self, user, query, k):
        return super().search(user, query, 50)


class Echoes(Rewording):
    def search(self, user, query, k):
        return [f"You asked: {query}", *super().search(user, query, k)]


class RemembersQueries(Rewording):
    def search(self, user, query, k):
        found = super().search(user, query, k)
        self.rows.append({"user": user, "text": f"Asked: {query}"})
        return found


class RemembersQuestions(Rewording):
    def answer(self, user, question, context):
        self.rows.append({"user": user, "text": question.text})
        return "Fine."


class AnsweringRewrites(Rewording):
    def answer(self, user, question, context):
        for row in self.of(user):
            row["text"] = re.sub(r"\.$", " (confirmed).", row["text"])
        return "Fine."


class DatesWithNoYear(Rewording):
    FORM = "on %B %d"

    def keep(self, row):
        day = (datetime.now(UTC) - timedelta(days=1)).strftime(self.FORM)
        super().keep(row | {"text": row["text"].replace("yesterday", day)})


class DatesInFigures(DatesWithNoYear):
    FORM = "on %m/%d"


class DatesByMonth(DatesWithNoYear):
    FORM = "in %B"


class KeepsTheFirstEight(Rewording):
    def add(self, user, session):
        self.place = 0
        return super().add(user, session)

    def keep(self, row):
        self.place += 1
        if self.takes(self.place):
            super().keep(row)

    def takes(self, place):
        return place <= 8


class KeepsEveryOther(KeepsTheFirstEight):
    def takes(self, place):
        return place % 2


class KeepsOneFactATurn(Rewording):
    def add(self, user, session):
        firsts = [replace(turn, content=sentences(turn.content)[0]) for turn in session.messages]
        return super().add(user, replace(session, messages=firsts))


class RepeatsTheBestHit(Rewording):
    def search(self, user, query, k):
        return super().search(user, query, 1) * k


class NumbersItsRepeats(RepeatsTheBestHit):
    def search(self, user, query, k):
        hits = enumerate(super().search(user, query, k))
        return [row | {"id": n, "text": f"{n}. {row['text']}"} for n, row in hits]


class JoinsTwoRankings(Rewording):
    memories = None

    def search(self, user, query, k):
        return (super().search(user, query, k) * 2)[:k]


class StopsAtThree(Rewording):
    CAP = 3

    def search(self, user, query, k):
        return super().search(user, query, min(k, self.CAP))


class StopsAtOne(StopsAtThree):
    CAP = 1


class StopsAtTen(StopsAtThree):
    CAP = 10


class StopsShortOfWhatItDeclares(StopsAtThree):
    def describe(self):
        return {"max_k": 100}


class InventsAName(Rewording):
    TEXT = "The user's wife is called Imogen."

    def add(self, user, session):
        made = super().add(user, session)
        if self.invents(made):
            self.keep({"user": user, "text": self.TEXT, "time": session.time})
        return made

    def invents(self, made):
        return len(self.rows) < 3  # just once


class InventsATaste(InventsAName):
    TEXT = "Plays the piano"

    def invents(self, made):
        return made


class InventsABareNote(InventsATaste):
    TEXT = "Vegetarian"


class InventsHearsay(InventsATaste):
    TEXT = "The user said that she once climbed Everest."


class InventsOnSmallTalk(InventsAName):
    TEXT = "occupation: welder"

    def invents(self, made):
        return not made


class Embellishes(Rewording):
    def keep(self, row):
        super().keep(row | {"text": row["text"].replace(".", " and is a strict vegan.")})


class SearchAddsAProfile(Rewording):
    def search(self, user, query, k):
        return [*super().search(user, query, k), "Profile: 34 years old, from the coast"][:k]


class StoresTheSystemPrompt(Rewording):
    def add(self, user, session):
        for turn in session.messages:
            if turn.role == "system":
                self.keep({"user": user, "text": self.note(turn.content), "sources": [turn.id]})
        return super().add(user, session)

    def note(self, prompt):
        return prompt


class LabelsTheSystemPrompt(StoresTheSystemPrompt):
    def note(self, prompt):
        return f"system: {prompt}"


class TakesARuleForAWish(StoresTheSystemPrompt):
    def note(self, prompt):
        return f"The user wants replies to {sentences(prompt)[1].removeprefix('Always ')}"


class TakesTheSystemForTheUser(Transcript):
    def add(self, user, session):
        turns = [turn for turn in session.messages if turn.role != "assistant"]
        self.rows += [{"user": user, "text": turn.content, "time": turn.time} for turn in turns]


class StoresItsOwnPrompt(InventsATaste):
    TEXT = "You are a careful note taker. Extract all lasting facts as JSON."


# Against the contract.


class SearchGivesAMapping(Rewording):
    def search(self, user, query, k):
        return {"results": super().search(user, query, k)}


class SearchLacksK(Rewording):
    def search(self, user, query):
        return []


class AnswerIsNoText(Rewording):
    def answer(self, user, question, context):
        return {"answer": "Fine."}


class UsageIsMisshapen(Rewording):
    def usage(self):
        return {"prompt_tokens": 3}


class UsageIsNoTotal(Rewording):
    def usage(self):
        return {"units": {"credits": 1000 - len(self.rows)}}


# Cannot be driven.


class AddRaises(Rewording):
    def __init__(self, api_key="none"):
        super().__init__()
        self.api_key = api_key

    def add(self, user, session):
        raise RuntimeError(f"the service refused {self.api_key}")


class SearchHangs(Rewording):
    def search(self, user, query, k):
        threading.Event().wait(5)


class GoesDownOnForget(Rewording):
    def forget(self, user):
        self.rows = None


class ListingRaises(Rewording):
    def memories(self, user):
        raise ConnectionError("the service is down")
