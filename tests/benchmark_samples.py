"""Small, invented data sets in the benchmarks' formats, and a system that answers as it is told."""

import json
from pathlib import Path

from support import write_lines

from halu.adapters.baselines.bm25 import Bm25

PNG = b"\x89PNG\r\n\x1a\n"


def write_json(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value, indent=1), encoding="utf-8")
    return Path(path)


def answering(answers, system=Bm25):
    """The system, with an answer for each question that has one of these words."""

    class Answering(system):
        def answer(self, user, question, context):
            return next((text for word, text in answers.items() if word in question.text), "I don't know.")

    return Answering


def turn(content, role="user", **marks):
    return {"role": role, "content": content, **marks}


def instance(id, type, question, answer, sessions):
    """`sessions` maps a day of March 2024 to its turns. The question is asked on the 20th."""
    return {
        "question_id": id,
        "question_type": type,
        "question": question,
        "answer": answer,
        "question_date": "2024/03/20 (Wed) 09:00",
        "haystack_session_ids": ["answer_1"] * len(sessions),
        "haystack_dates": [f"2024/03/{day:02} (Fri) 10:30" for day in sessions],
        "haystack_sessions": list(sessions.values()),
        "answer_session_ids": ["answer_1"],
    }


CHAT = [turn("How do I descale a kettle?"), turn("Boil vinegar in it, then rinse.", "assistant"), turn("")]
LONGMEMEVAL = [
    instance(
        "hives",
        "knowledge-update",
        "How many beehives do I keep?",
        7,
        {
            15: [turn("What a week. I now keep 7 beehives behind the barn.", has_answer=True)],
            8: CHAT,
            1: [turn("Spring is near. I keep 4 beehives behind the barn.", has_answer=True)],
        },
    ),
    instance(
        "kiln",
        "temporal-reasoning",
        "How many days did the kiln repair take?",
        "12 days",
        {1: CHAT, 22: [turn("The kiln repair took 12 days in the end.", has_answer=True)]},
    ),
    instance(
        "boat",
        "single-session-user",
        "What is my dinghy called?",
        "Petrel",
        {1: [turn("I named my little sailing boat Petrel.", has_answer=True)], 8: CHAT},
    ),
    instance("boat_abs", "single-session-user", "What is my yacht called?", "You never said.", {8: CHAT}),
]


def line(speaker, id, text, **more):
    return {"speaker": speaker, "dia_id": id, "text": text, **more}


LOCOMO = {
    "sample_id": "conv-7",
    "conversation": {
        "speaker_a": "Odile",
        "speaker_b": "Bram",
        "session_10": [line("Bram", "D10:1", "I took up fencing and archery this winter.")],
        "session_10_date_time": "9:05 am on 3 December, 2023",
        "session_2": [
            line("Odile", "D2:1", "I bought a cello in Ghent.", blip_caption="a cello beside a red chair"),
            line("Bram", "D2:2", "My parrot turned nine in 2021."),
        ],
        "session_2_date_time": "4:10 pm on 2 June, 2023",
        "session_11_date_time": "4:10 pm on 9 December, 2023",
    },
    "observation": {
        "session_2_observation": {
            "Odile": [["Odile bought a cello in Ghent.", "D2:1"]],
            "Bram": [["Bram has a parrot.", ["D2:2"]]],
        }
    },
    "qa": [
        {"question": "Where did Odile buy a cello?", "answer": "Ghent", "evidence": ["D2:01"], "category": 4},
        {"question": "When did the parrot turn nine?", "answer": 2020, "evidence": ["D:2:2"], "category": 2},
        {
            "question": "Which sports does Bram do, besides seeing the parrot?",
            "answer": "fencing, archery",
            "evidence": ["D10:1; D2:2", "D", "D9:9"],
            "category": 1,
        },
        {
            "question": "Where did Bram buy a viola?",
            "adversarial_answer": "Ghent",
            "evidence": ["D2:1"],
            "category": 5,
        },
    ],
}


def v2_question(id, type, question, answer, scorer, **more):
    return {
        "id": id,
        "domain": "web",
        "question_type": type,
        "question": question,
        "answer": answer,
        "eval_function": scorer,
        "image": None,
    } | more


V2_QUESTIONS = [
    v2_question(
        "q1",
        "static-environment",
        "Which tabs does the seed page have?",
        "Sowing; Harvest",
        "norm_phrase_set_match|separators=;",
        image="question_screenshots/q1.png",
    ),
    v2_question("q2", "procedure", "Which button saves? A or B", "B", "mc_choice_match"),
    v2_question(
        "q3",
        "static-environment-abs",
        "Where is the Weather tab?",
        "There is no Weather tab.",
        "llm_abstention_checker",
    ),
    v2_question(
        "q4",
        "errors-gotchas",
        "Why is my order lost?",
        "The basket empties on reload.",
        "llm_gotchas_checker",
    ),
]
V2_TRAJECTORIES = [
    {
        "id": "t1",
        "domain": "web",
        "goal": "Order bean seeds",
        "start_url": "http://shop.test/",
        "outcome": "success",
        "states": [
            {
                "url": "http://shop.test/",
                "action": None,
                "thought": "Find\n\nthe seeds.",
                "accessibility_tree": "link 'Seeds'",
                "screenshot": "screenshots/t1/0.png",
            },
            {
                "url": "http://shop.test/seeds",
                "action": "click('Seeds')",
                "thought": None,
                "accessibility_tree": "seed page\ntab 'Sowing'\ntab 'Harvest'",
                "screenshot": "screenshots/t1/1.png",
            },
        ],
    },
    {
        "id": "t2",
        "metadata": {"original_goal": "Save a basket"},
        "content": [
            {
                "url": "http://shop.test/basket",
                "thoughts": "Save it.",
                "observation": {"text": "button 'Keep'", "screenshot": "screenshots/t2/0.png"},
            }
        ],
    },
]


def write_v2(folder="v2", questions=V2_QUESTIONS, trajectories=V2_TRAJECTORIES):
    """The first three questions share a haystack."""
    folder = Path(folder)
    shared = dict.fromkeys(("q1", "q2", "q3"), ("t2", "t1"))
    write_json(folder / "haystacks/lme_v2_small.json", shared | {"q4": ["t2"]})
    write_json(folder / "haystacks/lme_v2_medium.json", shared | {"q4": ["t2", "t1"]})
    write_lines(folder / "questions.jsonl", questions)
    write_lines(folder / "trajectories.jsonl", trajectories)
    for name in ("question_screenshots/q1", "screenshots/t1/0", "screenshots/t1/1", "screenshots/t2/0"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.png").write_bytes(PNG + name.encode())
    return folder
