import pytest
from hypothesis import given
from hypothesis import strategies as st

from halu.judges.rules.idioms import plainly
from halu.judges.rules.statements import read
from halu.text.english.tense import split_tenses
from halu.text.language import all_english


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        ("I live in Porto and I love my job.", "User lives in Porto and User loves User's job."),
        ("[2025-03-04] Ana Reis's rent is 900.", "User's rent is 900."),
        ("The user is a nurse. She works nights.", "User is a nurse. User works nights."),
        ("(Ana, LIVES_IN, Porto)", "User lives in Porto"),
        ("(Ana)-[:WORKS_AT]->(Acme)", "User works at Acme"),
        ("user -- afraid_of --> moths", "User is afraid of moths"),
        ("favourite_film: Alien", "User's favourite film is Alien"),
        ('{"car": {"make": "Mazda"}, "smoker": false}', "User's car make is Mazda; User is not smoker"),
        ("- Likes green tea", "User likes green tea"),
        ("Sister lives in Braga", "User's sister lives in Braga"),
        ("Bruno: I sold my boat", "Bruno sold Bruno's boat"),
        ("assistant: I hear you have a dog.", "I hear User has a dog."),
        ("I rang my aunt Vera. She keeps bees.", "User rang User's aunt Vera. User's aunt Vera keeps bees."),
        ("My name is Ana Reis.", "User's name is Ana Reis."),
        ('{"subject": "Ana", "predicate": "lives_in", "object": "Porto"}', "User lives in Porto"),
        ('{"id": 7, "memory": "Keeps bees", "created_at": "2025-03-04"}', "User keeps bees"),
        ("Ana WORKS_AT Acme", "User works at Acme"),
        ("My file_name is long", "User's file name is long"),
        (
            "I saw my aunt, Vera. Oh, and she sings.",
            "User saw User's aunt, Vera. Oh, and User's aunt Vera sings.",
        ),
        ("Ana met Ana Lopes.", "User met Ana Lopes."),
    ],
)
def test_every_style_is_read_in_the_third_person(memory, expected):
    assert " ".join(statement.text for statement in read(memory, "Ana Reis")) == expected


@pytest.mark.parametrize(
    ("sentence", "now"),
    [
        ("User's rent rose from 900 to 950.", "User's rent is 950."),
        ("User moved from Porto to Oslo.", "User moved to Oslo."),
        ("User used to smoke, but now runs.", "User now runs."),
        ("User uses Zed rather than Vim.", "User uses Zed."),
        ("User moved to Oslo from Porto.", "User moved to Oslo."),
        ("User's rent rose to 1,050 from 900.", "User's rent is 1,050."),
        ("Bo took over from Al as User's manager.", "Bo took over as User's manager."),
        ("User said User is 30, but in fact User is 31.", "but in fact User is 31."),
        ("User lived in Porto.", ""),
        ("User was married to Tom for years.", ""),
        ("User has lived in Porto for years.", "User has lived in Porto for years."),
        ("User was promoted to editor.", "User was promoted to editor."),
        ("User lives with a former classmate.", "User lives with a former classmate."),
        ("User is used to the cold.", "User is used to the cold."),
    ],
)
def test_the_past_is_left_out_of_what_holds_now(sentence, now):
    assert split_tenses(sentence).now == now


@pytest.mark.parametrize(
    ("said", "plain"),
    [("gave up chess", "stop chess"), ("moving out", "leave"), ("quite separately", "quite separately")],
)
def test_idioms_are_put_plainly_and_lookalikes_are_not(said, plain):
    assert plainly(said.split()) == plain.split()


PIECES = st.lists(st.sampled_from([*'aI :;,.()[]{}|=->\n"\\1é', " my ", " from ", " to ", "changed"])).map(
    "".join
)


@given(PIECES | st.text(), st.text(max_size=8))
def test_any_text_and_any_name_can_be_read(text, user):
    for statement in read(text, user):
        assert statement.text.strip()
        assert isinstance(statement.now, str)


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("I moved to Lisbon last spring and have been working at the harbour ever since.", True),
        ("city: Lyon; job: nurse; pets: two cats; likes: jazz, hiking, green tea; car: red Mazda", True),
        ("ok", True),
        ("Me mudé a Lisboa la primavera pasada y desde entonces trabajo en el puerto de la ciudad.", False),
        ("Ich bin im Frühling nach Lissabon gezogen und arbeite seitdem in der Nähe des Hafens.", False),
        ("Minä muutin viime keväänä Lissaboniin ja olen siitä lähtien työskennellyt satamassa.", False),
        ("我去年春天搬到了里斯本。", False),
    ],
)
def test_other_languages_are_told_from_english(text, english):
    assert all_english([text]) is english
