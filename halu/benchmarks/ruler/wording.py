"""The words of generated problems. No haystack shares a telling word with a question."""

from halu.synth.seeded_random import SeededRandom


def _listed(text: str, separator: str | None = None) -> tuple[str, ...]:
    return tuple(each.strip() for each in text.split(separator))


NOISE = "The tide comes in. The gulls fly past. The boats lie still. The tide goes out. Evening falls.\n"

_ADJECTIVES = _listed("""
    amber ancient bitter brave brisk calm clever cloudy coarse crimson curly damp dusty eager faint fierce
    foggy fragile frosty gentle giant glossy golden grumpy hasty hollow humble idle jolly keen lanky lively
    lucky mellow mighty modest muddy narrow nimble noble olive pale plump polite proud quiet rapid rusty
    scarlet shaggy silent silver sleepy slender smooth sour spicy stormy sturdy tender tidy timid vivid woolly
""")
_NOUNS = _listed("""
    acorn anchor anvil badger balloon banjo barrel beetle blanket bucket cactus camel candle canoe castle chimney
    comet compass cradle dolphin dragon falcon feather ferret fiddle glacier goblet hammer helmet heron igloo jackal
    kettle ladder lantern lemon lizard magnet marble mitten muffin otter oyster parrot pebble pepper pillow pumpkin
    rabbit ribbon rocket saddle spider teapot thimble tiger trumpet tulip turnip violin wagon walnut walrus zebra
""")
_PROSE = tuple(
    _listed(options, "|")
    for options in (
        """In the first week of spring, | Long before the railway came, | On most market days, | After the flood, |
        Toward the end of the harvest, | Whenever the road was open, | For the better part of a decade, |
        Against all advice, | During the dry years, | Once the mill had closed, | Early one winter, |
        With little help from the town, | By the following summer, | As the evenings grew longer, |
        Soon after the election, | Between one voyage and the next,""",
        """the harbour master | a young surveyor | the oldest of the weavers | our neighbour | the village doctor |
        a travelling printer | the schoolteacher | a retired judge | the baker's daughter | the ferry's owner |
        an apprentice mason | the county's engineer | a cousin from the coast | the innkeeper | a patient gardener |
        the new librarian""",
        """wrote at length about | argued with the council over | made careful drawings of | raised money for |
        lost interest in | told stories about | asked hard questions about | spent whole afternoons on |
        took charge of | kept a notebook on | worried about | gave a lecture on | complained about |
        found fault with | learned a great deal from | drew up plans for""",
        """the bridge below the orchard | the upkeep of the canal | a school for the hill farms | the old sea wall |
        the roof of the town hall | a better way to store grain | the path through the marsh | the autumn fair |
        the price of timber | the wells on the common | a map of the valley | the clock in the square |
        the trade in wool | the northern pastures | a shelter for travellers | the records of the parish""",
        """and few people noticed. | though nothing came of it. | which surprised everyone. | and never regretted it. |
        as the letters show. | while others looked on. | but the work went slowly. | and the habit stayed. |
        for reasons now forgotten. | until the money ran out. | and the town was grateful. | without much hope. |
        because nobody else would. | and said so often. | to the mayor's annoyance. | as was the custom.""",
    )
)


def key(rng: SeededRandom) -> str:
    return f"{rng.pick(_ADJECTIVES)}-{rng.pick(_NOUNS)}"


def prose(rng: SeededRandom) -> str:
    """One of a million sentences about an invented town."""
    return " ".join(map(rng.pick, _PROSE)) + " "


def made_up_word(rng: SeededRandom) -> str:
    """All are of one length, so that none is found inside another."""
    return "".join(rng.pick("aeiou" if place % 2 else "bdfgklmnprstvz") for place in range(7))
