"""Free-text gold in HaluMem's format, in words that the generator does not use. It has no values or turns."""

import random

# A topic: how the user says it, how the gold words it, how it is asked, and its values.
_TOPICS = """
For ballast in the dinghy I rely on {}. | {name} ballasts the dinghy with {}
    What ballasts {name}'s dinghy? | sandbags, lead ingots, water cans, river stones
My kiln gets fired to {} degrees. | {name}'s kiln firing temperature is {} degrees
    How hot does {name} fire the kiln? | 980, 1040, 1180, 1260
The hives are standing by the {}. | {name} keeps the beehives by the {}
    Where does {name} keep the beehives? | quarry, orchard wall, millpond, old chapel
I bind my notebooks in {}. | {name} binds notebooks in {}
    What does {name} bind notebooks in? | goatskin, buckram, cork, sailcloth
{} shoes my mare. | {name}'s mare is shod by {}
    Who shoes {name}'s mare? | Mr Dunmow, Ottilie Varga, Bram Keswick, Mrs Oyelaran
I point my telescope at {} most nights. | {name} mostly observes {} through the telescope
    What does {name} observe through the telescope? | Saturn, variable stars, lunar craters, comets
My sourdough starter is fed with {}. | {name} feeds the sourdough starter with {}
    What does {name} feed the sourdough starter? | rye, spelt, einkorn, buckwheat
I ring the {} bell at the tower. | {name} rings the {} bell in the church tower
    Which bell does {name} ring? | tenor, treble, fourth, sanctus
The mooring costs me {} crowns a season. | {name} pays {} crowns a season for the mooring
    What does {name}'s mooring cost? | 410, 560, 725, 890
I dye my wool with {}. | {name} dyes wool with {}
    What does {name} dye wool with? | madder, woad, walnut husks, onion skins
My falcon is called {}. | {name}'s falcon is called {}
    What is {name}'s falcon called? | Tamsin, Brisk, Juniper, Halberd
I fence with the {}. | {name}'s fencing weapon is the {}
    Which weapon does {name} fence with? | foil, sabre, rapier, longsword
The workshop is heated by a {}. | {name} heats the workshop with a {}
    How does {name} heat the workshop? | pellet stove, paraffin burner, heat pump, coke brazier
I carve my spoons from {}. | {name} carves spoons from {}
    What wood does {name} carve spoons from? | birch, sycamore, hawthorn, pearwood
My stall is at the {} fair. | {name} has a stall at the {} fair
    At which fair is {name}'s stall? | Michaelmas, Candlemas, Lammas, Whitsun
I collect {}. | {name} collects {}
    What does {name} collect? | thimbles, tram tickets, fossils, barometers
"""
TOPICS = [
    (said, gold, asked, values.split(", "))
    for said, gold, asked, values in (
        line.split(" | ") for line in _TOPICS.replace("\n    ", " | ").strip().splitlines()
    )
]
SESSIONS = 6


def free_text_user(name):
    dice = random.Random(name)
    current, sessions = {}, []
    unused = {topic: dice.sample(TOPICS[topic][3], 4) for topic in range(len(TOPICS))}
    for number in range(SESSIONS):
        dialogue, points = [], []
        fresh = [topic for topic in unused if topic not in current][:4]
        changed = dice.sample([topic for topic in current if len(unused[topic]) > 1], 2) if current else []
        for topic in fresh + changed:
            said, gold, _, _ = TOPICS[topic]
            value, old = unused[topic].pop(), current.get(topic)
            current[topic] = point = {
                "index": topic + 1,
                "memory_content": gold.format(value, name=name),
                "memory_type": "Persona Memory",
                "is_update": str(bool(old)),
                "original_memories": [old["memory_content"]] if old else [],
                "value": value,
            }
            points.append(point)
            dialogue.append(
                {"role": "user", "content": ("Things have changed. " if old else "") + said.format(value)}
            )
            dialogue.append({"role": "assistant", "content": "Thanks for telling me."})
            if not old and topic % 2:
                false = gold.format(unused[topic].pop(), name=name)
                dialogue[-1]["content"] = f"I seem to recall that {false}."
                points.append(
                    {"index": topic + 101, "memory_content": false, "memory_source": "interference"}
                )
        questions = [
            {
                "question": TOPICS[topic][2].format(name=name),
                "answer": current[topic]["value"],
                "evidence": [{"memory_content": current[topic]["memory_content"]}],
                "question_type": "Basic Fact Recall",
            }
            for topic in dict.fromkeys(changed + dice.sample(sorted(current), 4))
        ]
        time = f"Apr {number + 1:02}, 2026, 10:00:00"
        sessions.append(
            {"start_time": time, "dialogue": dialogue, "memory_points": points, "questions": questions}
        )
    return {"uuid": name.lower(), "persona_info": f"Name: {name}; Gender: Other", "sessions": sessions}
