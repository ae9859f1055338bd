from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from support import run

from halu.adapters.baselines.window import Window
from halu.adapters.contract import Message, Session
from halu.recording.protocol import within_budget


def window_over(*sessions):
    window = Window()
    for day, turns in enumerate(sessions, 1):
        messages = [Message(f"{day}.{n}", "user", text) for n, text in enumerate(turns)]
        window.add("u", Session(str(day), messages, datetime(2025, 3, day, tzinfo=UTC)))
    return window


def delivered(window, k, budget):
    return "\n".join(m.text for m in within_budget(window.search("u", "?", k, budget), k, budget))


def test_it_gives_the_end_of_the_history_in_order_with_dates():
    window = window_over(["I play chess."], ["A long story that ends in Turku.", "Bye."], ["I sold the van."])
    assert delivered(window, 10, 100).splitlines() == [
        "[2025-03-02 00:00]",
        "user: …ry that ends in Turku.",
        "user: Bye.",
        "[2025-03-03 00:00]",
        "user: I sold the van.",
    ]


@given(
    st.lists(st.lists(st.text("ab ", max_size=60), max_size=4), max_size=8),
    st.integers(1, 9),
    st.integers(1, 600),
)
def test_k_changes_nothing_and_the_harness_has_nothing_to_cut(sessions, k, budget):
    window = window_over(*sessions, ["The end."])
    whole = "\n".join(memory.text for memory in window.search("u", "?", None, budget))
    assert delivered(window, k, budget) == whole
    assert len(whole) <= budget
    assert budget < 20 or whole.endswith("The end.")


def test_a_run_does_not_pretend_to_see_extraction():
    metrics = run(Window).report.metrics
    assert metrics["extraction.recall"].value is None
    assert metrics["retrieval.recall"].value > 0
