"""What the wording of an English row shows: whom it is about, which attribute, and whether it is of the present."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from halu.text.english.person import RELATIONS, USER
from halu.text.english.tense import split_tenses
from halu.text.english.values import Values, find_values
from halu.text.english.vocabulary import VERBS, meaning
from halu.text.words import NEGATIONS, STOP_WORDS, terms, word_set, words


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{patterns})\b", re.IGNORECASE)


_NAME = r"(?-i:[A-ZÀ-Þ])\w+"
_TRADE = (
    r"(?:is|became|now) (?:now )?(?:an?|the|head|chief) (?:[\w-]+ ){0,3}"
    r"(?!(?:\w*(?:mo|fa|bro)ther|member|lover|owner|user|beginner|smoker|runner|\w*[at]arian)\b)"
    r"(?:\w{2,}(?:er|or|ist|ian|ant|ect|yst)|nurse|chef|cook|lead|pilot|barista|midwife|paramedic|mechanic)"
    r"(?= (?:at|for|with|in)\b|[.,])"
)
_RUNS = r"(?:manages|runs|leads|heads) (?:[\w-]+ ){0,5}(?:office|team|school|shop|department|business|clinic|firm)"
# What a person has one of at a time. Two values of these rarely share a word, or even look alike to an embedding.
ATTRIBUTES = {
    name: _any_of(patterns)
    for name, patterns in {
        "home": r"(?:lives?|living|resides?|residing|based|located|settled) (?:\w+ )?(?:in|at|on|near|with|alone)"
        r"|(?:mov|relocat|emigrat)(?:ed|ing) (?:\w+ ){0,3}?(?:to|into|in)|residen(?:ce|t)|calls \w+ home"
        r"|(?:home|city|location|address|town) is|ships to"
        r"|(?:rents?|renting|shares?|bought|owns|has|new|into) (?:[\w-]+ ){0,3}(?:flat|apartment|house|condo|room)"
        rf"|(?:flat|apartment|house|home|condo|place) (?:is )?in {_NAME}",
        "job": r"(?:works?|working) (?:[\w-]+ )?(?:as|at|for|in)|employ(?:ed|er|ee|ment)|job|occupation|profession"
        r"|(?:role|position|title|workplace|company) (?:is|as|at)|hired|promoted|retired|laid off|resigned|unemployed"
        rf"|(?:joined|started (?:at|as)|left|quit) (?:an? |{_NAME})|freelanc\w+|full[- ]time|for a living|career"
        rf"|earns (?:a|\w+) living|{_TRADE}|{_RUNS}",
        # A job has two halves, and "works at Acme" leaves room for "works as a welder".
        "trade": rf"(?:works?|working|employed|hired|job|role|living|started|joined)\b.{{0,40}} as an?"
        rf"|(?:job|title|occupation|profession) is|{_TRADE}|{_RUNS}",
        "employer": rf"(?:works?|working|employed|job|{_TRADE})\b.{{0,40}}? (?:at|for|by) (?:an?|the|{_NAME})"
        rf"|(?:employer|company|workplace) is|joined {_NAME}|{_RUNS}",
        "diet": r"vegan|vegetarian|pesc[ae]tarian|omnivore|carnivore|keto\w*|paleo|plant-based|diet|meat|steaks?"
        r"|eats? (?:\w+ )?(?:fish|chicken|beef|pork|everything)",
        "meat": r"vegan|vegetarian|(?:eats?|eating|ate)\b.{0,30}(?:meat|steaks?|fish|chicken|beef|pork|bacon|lamb)",
        "partner": r"dating|married|engaged|divorced|separated|widowed|is (?:now |currently )?single(?![ -]\w)"
        rf"|broke up|split up|relationship|(?:is seeing|going out with) {_NAME}"
        r"|(?:partner|boyfriend|girlfriend|husband|wife|spouse|fianc[eé]e?)(?:'s name)? is",
        "vehicle": r"drives|driving an?|car|vehicle|van|truck|suv|hatchback|sedan|toyota|honda|tesla|ford|volvo|subaru",
        "commute": r"commut\w+|to (?:work|the office|campus)",
        "phone": r"(?:smart)?phone(?! (?:number|calls?))|iphone|android|pixel \d\w*|galaxy|handset",
        "computer": r"laptop|computer(?! (?:science|games?))|macbook|thinkpad|chromebook|desktop|workstation|xps",
        "system": r"operating system|macos|linux|ubuntu|debian|fedora|windows \d+",
        "editor": r"editor is|ide|(?:neo)?vim|emacs|vs ?code|intellij|pycharm|sublime",
        "plan": r"(?:plan|tier|package|subscription|membership|tariff)(?= is|\.|,)|subscribe[sd] to",
        "payment": r"pays? (?:\w+ )?(?:by|with|via)|payment|direct debit|banks (?:with|at)|bank is",
        "pay": r"salary|earns|income|wage",
        "rent": r"rent",
        "age": r"years old|age is|aged|turned \d+",
        "weight": r"weighs|(?<!goal )(?<!target )weight is",
        "school": r"stud(?:ies|ying|ent)|enrolled|major(?:s|ing)?|graduated"
        r"|attends (?:\w+ ){0,3}(?:school|college|university)",
        "boss": r"reports to|(?:boss|manager|supervisor|advis[eo]r) is|supervised by",
        "doctor": r"(?:doctor|gp|physician|therapist|dentist) is|sees (?:\w+ )?dr",
        "alcohol": r"alcohol|teetotal\w*|sober|beers?|wine",
        "smoking": r"smok\w+|cigarettes?|vap(?:es|ing)",
        "drink": r"coffee|tea|espresso|lattes?|caffeine|decaf",
        "shift": r"shifts?|works (?:days|nights|mornings|evenings)",
        "work place": r"remote(?:ly)?|from home|on-?site|hybrid|in (?:the )?office",
    }.items()
}
_SPOUSES = word_set("partner wife husband spouse boyfriend girlfriend")
# What a person may have many of at once.
_OPEN_ENDED = _any_of(
    r"likes?|loves?|enjoys?|adores?|dislikes?|hates?|fond|fan|keen|interest(?:s|ed)?|hobb(?:y|ies)|plays|speaks|fluent"
    r"|allerg\w+|afraid|collects|reads|listens|watches|visited|learning|knows|practi[sc]es|volunteers|offers|sells"
    r"|friends?|pets?|dogs?|cats?|skills?|wants to|hopes|dreams|add-on|triggers?"
    rf"|has an? (?:\w+ )?(?:{'|'.join(sorted(RELATIONS - _SPOUSES))})"
)
_ONLY_ONE = _any_of(r"favou?rite|prefer\w*|best|most|main|primary|only|default|usual|current|exclusively")
_CHANGED = _any_of(
    r"now|no longer|any ?more|these days|nowadays|instead|again|new|recently|(?:mov|relocat|chang|upgrad|downgrad)ed"
    r"|(?:switch|swapp|replac|stopp|dropp|cancell?|start|join|reschedul|postpon|increas|reduc|rais|lower|finish)ed"
    r"|migrated|promoted|quit|sold|left|g[ai]ven? up|became|took up|broke up|divorced|died|passed away|recovered"
)
_BESIDES = _any_of(r"also|too(?=\.|,)|as well|another|second|additional|in addition|on the side|besides")
_WISH = _any_of(r"wants to|would like|hopes|wishes|dreams|considering|thinking (?:of|about)|might|asked|idea")
_AIM = _any_of(r"goal|target|aims?|tries|trying")
_DENIAL = NEGATIONS | word_set("abstains avoids dislikes hates refuses teetotal sober vegan vegetarian")
_WEEKDAY = _any_of(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mornings?|afternoons?|evenings?")
_ADDRESS = re.compile(r"@[\w.-]*\w|[\w.+-]+(?=@)")
_ONCE = _any_of(r"visited|travell?ed|went|attended|ran a|won|saw|watched|met|celebrated|was born|vacationed")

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
    r"(?P<name>[A-ZÀ-Þ]\w+)(?P<full> [A-ZÀ-Þ]\w+)?(?:(?P<owns>['’]s)| (?P<verb>is an?\b|\w+))"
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
        return split_tenses(self.text).now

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
        return not _DENIAL.isdisjoint(words(self.text))

    @cached_property
    def is_open_ended(self) -> bool:
        return bool(_OPEN_ENDED.search(self.text)) and not _ONLY_ONE.search(self.text)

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
        return any(_ONCE.match(self.text, len(start)) for start in (f"{USER} ", f"{USER} has "))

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
