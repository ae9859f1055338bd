import pytest

from halu.text.english.abstention import NO_ANSWER, abstains
from halu.text.english.conclusions import conclusion


@pytest.mark.parametrize(
    "response",
    [
        NO_ANSWER,
        "",
        " ... ",
        "**Unknown**",
        "N/A",
        "I don’t remember.",
        "Sorry, I couldn't find anything about that.",
        "I cannot tell from these notes.",
        "Her shoe size was never mentioned.",
        "The notes don't say where she works, though they cover her hobbies.",
        "That cannot be determined.",
        "There isn't enough information.",
        "She names two towns. So I can't say which one is home.",
        "One note is about Porto.\n\nAnswer: not stated",
    ],
)
def test_declining(response):
    assert abstains(response)


@pytest.mark.parametrize(
    "response",
    [
        "Porto",
        "No.",
        "She doesn't know how to swim.",
        "Unknown Pleasures",
        "I don't eat meat.",
        "I don't know, but probably Porto.",
        "The notes don't say, but it's Porto.",
        "She lives in Porto, though the street is not mentioned.",
        "No note says so directly.\n\nAnswer: Porto",
    ],
)
def test_answering(response):
    assert not abstains(response)


@pytest.mark.parametrize(
    "response",
    [
        "Porto.",
        "1. She left Lisbon.\n2. She moved north.\n\n**Final answer:** Porto.",
        "The answer is Porto.\n\nThe second note says that she left Lisbon.",
        "<think>Lisbon? No.</think>\nPorto.",
        "Porto.\n\n(From a note on leaving Lisbon (2021).)",
        "Porto. Let me know if you need more!",
    ],
)
def test_the_conclusion_leaves_out_reasoning_and_asides(response):
    assert conclusion(response) == ("Porto.",)
