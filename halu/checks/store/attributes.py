"""What a person has one of at a time. Two values of these rarely share a word, or even look alike to an embedding."""

import re


def any_of(patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{patterns})\b", re.IGNORECASE)


_NAME = r"(?-i:[A-ZÀ-Þ])\w+"
_TRADE = (
    r"(?:is|became|now) (?:now )?(?:an?|the|head|chief) (?:[\w-]+ ){0,3}"
    r"(?!(?:\w*(?:mo|fa|bro)ther|member|lover|owner|user|beginner|smoker|runner|\w*[at]arian)\b)"
    r"(?:\w{2,}(?:er|or|ist|ian|ant|ect|yst)|nurse|chef|cook|lead|pilot|barista|midwife|paramedic|mechanic)"
    r"(?= (?:at|for|with|in)\b|[.,])"
)
_RUNS = r"(?:manages|runs|leads|heads) (?:[\w-]+ ){0,5}(?:office|team|school|shop|department|business|clinic|firm)"
ATTRIBUTES = {
    name: any_of(patterns)
    for name, patterns in {
        "home": r"(?:lives?|living|resides?|residing|based|located|settled) (?:\w+ )?(?:in|at|on|near|with|alone)"
        r"|(?:mov|relocat|emigrat)(?:ed|ing) (?:\w+ ){0,3}?(?:to|into|in)|residen(?:ce|t)|calls \w+ home"
        r"|(?:home|city|location|(?<!of )(?<!mail )address|town) is|ships to"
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
        "partner": r"dating|married|engaged|divorced|separated|widowed"
        r"|(?:is|been) (?:now |currently )?single(?![ -](?!since)\w)"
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
        "boss": r"reports to|(?:boss|manager|supervisor|advis[eo]r) is|(?:supervised|managed) by",
        "siblings": r"only child|siblings?|has (?:[\w-]+ ){0,3}(?:brother|sister)s?",
        "pets": r"(?:pets?|animals)(?! names)|(?:has|owns|keeps) (?:[\w-]+ ){0,3}(?:dog|cat|rabbit)s?",
        "debt": r"debts?|loans?|mortgage",
        "doctor": r"(?:doctor|gp|physician|therapist|dentist) is|sees (?:\w+ )?dr",
        "alcohol": r"alcohol|teetotal\w*|sober|beers?|wine",
        "smoking": r"smok\w+|cigarettes?|vap(?:es|ing)",
        "drink": r"coffee|tea|espresso|lattes?|caffeine|decaf",
        "shift": r"shifts?|works (?:days|nights|mornings|evenings)",
        "work place": r"remote(?:ly)?|from home|on-?site|hybrid|in (?:the )?office",
    }.items()
}
