"""What the wording of an English row shows: whom it is about, which attribute, and whether it is of the present."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from halu.checks.store.attributes import ATTRIBUTES, any_of
from halu.text.english.person import RELATIONS, USER
from halu.text.english.tense import split_tenses
from halu.text.english.values import Values, find_values
from halu.text.english.vocabulary import VERBS, meaning
from halu.text.words import NEGATIONS, STOP_WORDS, terms, word_set, words

_SPOUSES = word_set("partner wife husband spouse boyfriend girlfriend")
# What a person may have many of at once.
_OPEN_ENDED = any_of(
    r"likes?|loves?|enjoys?|adores?|dislikes?|hates?|fond|fan|keen|interest(?:s|ed)?|hobb(?:y|ies)|plays|speaks|fluent"
    r"|allerg\w+|afraid|collects|reads|listens|watches|visited|learning|knows|practi[sc]es|volunteers|offers|sells"
    r"|friends?|pets?|dogs?|cats?|skills?|wants to|hopes|dreams|add-on|triggers?"
    r"|belongs|donates|supplies|buys|paints|translates|accepts|certifi\w+|tattoos?|trips|roommates?|citizenship"
    rf"|has an? (?:\w+ )?(?:{'|'.join(sorted(RELATIONS - _SPOUSES))})"
)
_ONLY_ONE = any_of(r"favou?rite|prefer\w*|best|most|main|primary|only|default|usual|current|exclusively")
_CHANGED = any_of(
    r"now|no longer|any ?more|these days|nowadays|instead|again|new|recently|(?:mov|relocat|chang|upgrad|downgrad)ed"
    r"|(?:switch|swapp|replac|stopp|dropp|cancell?|start|join|reschedul|postpon|increas|reduc|rais|lower|finish)ed"
    r"|migrated|promoted|quit|sold|left|g[ai]ven? up|became|took up|broke up|divorced|died|passed away|recovered"
)
_BESIDES = any_of(r"also|too(?=\.|,)|as well|another|second|additional|in addition|on the side|besides")
_WISH = any_of(r"wants to|would like|hopes|wishes|dreams|considering|thinking (?:of|about)|might|asked|idea")
_AIM = any_of(r"goal(?! (?:attack|defence|shooter))|target|aim(?:s|ing)?|tries|trying|plan(?:s|ning) to")
_DENIAL = NEGATIONS | word_set("abstains avoids dislikes hates refuses teetotal sober vegan vegetarian")
_WEEKDAY = any_of(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mornings?|afternoons?|evenings?")
_ADDRESS = re.compile(r"@[\w.-]*\w|[\w.+-]+(?=@)")
_PAST_LABEL = re.compile(rf"{USER}'s (?:past|earlier|old|first) \w+ is\b")
_RULES_OUT = any_of(r"never|only child|cannot|can't|(?:has|keeps|owns) no|none|teetotal\w*")
_ATTITUDE = any_of(
    r"feels?|believes?|values|finds|thinks|sees|regards|appreciates|worries|fears|(?:is|are) (?:\w+ly )?"
    r"(?:proud|grateful|excited|optimistic|determined|passionate|worried|anxious|inspired|committed|motivated)"
)
_GIVEN_UP = re.compile(
    r"\b(?:g[ai]ven? up|stopped|quit|sold|cancell?ed|dropped|left|replaced|no longer|in place of|instead of)"
    r"((?: [\w'-]+){1,3})",
    re.IGNORECASE,
)
_WHEN_FIRST = re.compile(r"(?:On|In|By|After|Before|During|At|As|When)\b[^,]{0,60},(?: \d{4},)? ")
_HAPPENED = re.compile(
    r"[A-ZÀ-Þ]\w+(?: and [A-ZÀ-Þ]\w+|'s [\w-]+(?: [A-ZÀ-Þ]\w+)?)? (?:\w+ly |also |once )?"
    r"(?P<verb>was|were|had|\w{2,}[^e]ed|went|ran|won|saw|met|felt|found|told|made|sent|said|wrote|read|gave|spoke|sold|lost"
    r"|put|threw|sang|swam|flew|heard|brought|caught|fell|paid|sat|spent|thought|knew|built|held|led|did|came)\b"
)
# Events that leave a state behind, which a later row can end.
_BEGINS = any_of(
    r"moved|relocated|switched|changed|joined|started|enrolled|signed|accepted|adopted|rented|hired|promoted|married"
    r"|engaged|upgraded|subscribed|booked|scheduled|decided|planned|agreed|settled|opened|purchased|prescribed"
    r"|diagnosed|raised|increased|reduced|lowered|stopped|cancell?ed|retired|graduated|based|located|employed|named"
    r"|picked|selected|opted|committed|installed|registered|transferred|leased|launched|updated|resolved"
    r"|called|interested|licensed|replaced|reached|gave up|(?:went|was|were) (?:vegan|vegetarian|freelance|set|due)"
)
_REPORTS = any_of(
    r"mentioned|said|stated|shared|reported|noted|indicated|confirmed|explained|revealed|expressed|described"
    r"|specified|listed|identified|requested|asked|told (?:the|us|me)"
)
_ASIDE = re.compile(
    r",? (?:because|although|so that)\b.*|, (?:who|which|where|so|after|often|\w+ing(?<!having))\b.*"
)
_SHORTEST_GIST = 5  # words
_HOLDS_NOW = any_of("is|are|has|now|still|currently|since")

_PEOPLE = RELATIONS | word_set(
    "manager teammate labmate mentor landlord client baby toddler twin grandson granddaughter"
)
_SAME_PEOPLE = {
    other: names[0]
    for names in map(
        str.split, ("mother mum mom", "father dad", "grandmother grandma", "grandfather grandpa")
    )
    for other in names
} | dict.fromkeys(_SPOUSES, "partner")
_OF_THE_USER = re.compile(
    rf"{USER}'s (?:[\w-]+ ){{0,2}}?(?P<role>{'|'.join(sorted(_PEOPLE))}|dog|cat)s?\b,?"
    r"(?P<named>(?:'s name)? is (?:named |called |now )?(?=[A-ZÀ-Þ]))? ?(?P<name>[A-ZÀ-Þ]\w+)?"
)
_OPENING_NAME = re.compile(
    r"(?P<name>[A-ZÀ-Þ]\w+)(?P<full> [A-ZÀ-Þ]\w+)?(?:(?P<owns>['’]s| \()| (?P<verb>is an?\b|\w+))"
)


@dataclass(frozen=True)
class Subject:
    """The user, if both are None."""

    role: str | None = None
    name: str | None = None

    def may_be(self, other: "Subject") -> bool:
        if self.name and other.name:
            return self.name == other.name
        return self.role == other.role and (bool(self.role) or self.name == other.name)


class Claim:
    """`names` are the words that the user's rows write with a capital inside a sentence."""

    def __init__(self, statement: str, names: Collection[str]) -> None:
        self.text, self._names = statement, names

    @cached_property
    def subject(self) -> Subject:
        if (someone := _OF_THE_USER.match(self.text)) and not someone["named"]:
            return Subject(_SAME_PEOPLE.get(someone["role"], someone["role"]), someone["name"])
        opening = _OPENING_NAME.match(self.text)
        if not opening or opening["name"] == USER or opening["name"].lower() in STOP_WORDS:
            return Subject()
        # "Tom lives in Leeds" is about Tom, and "Rent is 900" about the user.
        verb = opening["verb"] or ""
        acts = verb.startswith("is a") or (verb in VERBS and verb not in STOP_WORDS)
        is_name = acts or opening["owns"] or opening["full"] or opening["name"] in self._names
        return Subject(name=opening["name"]) if is_name else Subject()

    @cached_property
    def present(self) -> str:
        """What it says of the present. Empty if it is all about the past."""
        return "" if _PAST_LABEL.match(self.text) else split_tenses(self.text).now

    @cached_property
    def gist(self) -> str:
        """Without the reason or the aside that follows it, which distracts a small judge from a change."""
        main = _ASIDE.sub(".", self.text)
        return main if len(main.split()) >= _SHORTEST_GIST else self.text

    @cached_property
    def attributes(self) -> frozenset[str]:
        return frozenset(name for name, pattern in ATTRIBUTES.items() if pattern.search(self.text))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(map(meaning, terms(self.values.rest))) - {"user"}

    @cached_property
    def values(self) -> Values:
        return find_values(self.text)

    @cached_property
    def days(self) -> frozenset[str]:
        return frozenset(day.lower().removesuffix("s") for day in _WEEKDAY.findall(self.text))

    @cached_property
    def addresses(self) -> frozenset[str]:
        return frozenset(_ADDRESS.findall(self.text.lower()))

    @cached_property
    def denies(self) -> bool:
        return not _DENIAL.isdisjoint(words(self.text)) or self.rules_out

    @cached_property
    def rules_out(self) -> bool:
        return bool(_RULES_OUT.search(self.text))

    @cached_property
    def given_up(self) -> frozenset[str]:
        """The terms of what it says has ended."""
        return frozenset(map(meaning, terms(" ".join(_GIVEN_UP.findall(self.text))))) - {"user"}

    @cached_property
    def is_attitude(self) -> bool:
        return bool(_ATTITUDE.search(self.text))

    @cached_property
    def open_ended(self) -> frozenset[str]:
        """Its words for what a person may have many of."""
        return frozenset(() if _ONLY_ONE.search(self.text) else _OPEN_ENDED.findall(self.text.lower()))

    @cached_property
    def tells_of_change(self) -> bool:
        return tells_of_change(self.text)

    @cached_property
    def adds(self) -> bool:
        return bool(_BESIDES.search(self.text))

    @cached_property
    def is_wish(self) -> bool:
        return bool(_WISH.search(self.text))

    @cached_property
    def is_aim(self) -> bool:
        return bool(_AIM.search(self.text))

    @cached_property
    def is_one_occasion(self) -> bool:
        """Whether it tells of something that happened, which stays true whatever comes after."""
        text = self.text[opening.end() :] if (opening := _WHEN_FIRST.match(self.text)) else self.text
        if not (event := _HAPPENED.match(text)) or _HOLDS_NOW.search(text):
            return False
        verb = " ".join(text[event.start("verb") :].split()[:2])
        return not _BEGINS.search(verb) and not _REPORTS.match(verb)

    def names(self, subject: Subject) -> bool:
        """Whether it speaks of that person, who need not be its own subject."""
        return any(word and word.lower() in words(self.text) for word in (subject.role, subject.name))

    def is_dated_before(self, time: datetime | None) -> bool:
        """As "opened the shop in 2016" is, whenever it was stored."""
        dates = self.values.dates
        return bool(time and dates and all(each.has_year and each.last < time.date() for each in dates))

    def has_another_value(self, other: "Claim") -> bool:
        """Whether both give an amount of one kind, a date, a day of the week or an email address, and these differ."""
        ours, theirs = self.values, other.values
        amounts = [(a, b) for a in ours.quantities for b in theirs.quantities if a.kind == b.kind]
        dates = [(a, b) for a in ours.dates for b in theirs.dates]
        # Two rows that each name a day are seldom about one event, unless they share a word.
        comparable = self.terms & other.terms or all(a.days > 300 and b.days > 300 for a, b in dates)
        return (
            any(not any(map(a.equals, theirs.quantities)) for a, _ in amounts)
            or (bool(dates and comparable) and all(a.gap(b) for a, b in dates))
            or bool(self.days - other.days and other.days - self.days and self.terms & other.terms)
            or bool(self.addresses - other.addresses and other.addresses - self.addresses)
        )


def tells_of_change(text: str) -> bool:
    return any(found[0] != "New" for found in _CHANGED.finditer(text))  # as in New York


def names_in(statements: Collection[str]) -> frozenset[str]:
    return frozenset(name for text in statements for name in re.findall(r"(?<=[\w,] )[A-ZÀ-Þ]\w+", text))
