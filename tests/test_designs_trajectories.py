"""`rag-slices`, `runbook-r` and `runbook-c`, and the last one's tools."""

import json

import pytest
from designs_support import asked, chat, replies, texts, trajectory
from llm_server import example, says, serving

from halu.adapters.designs.file_tools import LONGEST_OUTPUT, FileTools, ToolError
from halu.adapters.designs.rag_slices import RagSlices
from halu.adapters.designs.runbook_c import RunbookC
from halu.adapters.designs.runbook_r import RunbookR

PAGES = ["link 'Home'", "link 'Stock'", "textbox 'Pallet count'", "alert 'Order saved'", "link 'Sign out'"]
NOTES = {
    "procedure_note": {"title": "Ordering", "description": "To order.", "content": "- Open Stock."},
    "hint_note": {"title": "Pitfalls", "description": "Take care.", "content": "- Saving is slow."},
}


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def test_a_slice_is_a_state_with_its_neighbours_and_its_screenshot(local_models):
    design, run = RagSlices(), trajectory("Order goods", *PAGES, images=[f"{n}.png" for n in range(5)])
    design.add("u", run)
    best = design.search("u", "Where is the pallet count entered?", 5)[0]
    assert [page in best.text for page in PAGES] == [False, True, True, True, False]
    assert "Goal: Order goods" in best.text and "3 → 4: click('4')" in best.text
    assert best.images == ("2.png",)
    assert best.sources == tuple(message.id for message in run.messages[1:4])
    assert design.usage().tokens == {}


def test_on_chat_a_slice_is_a_turn_with_its_neighbours(local_models):
    design, session = RagSlices(slices=1), chat("Hello.", "Which boat?", "A red kayak.", "Nice.", "Bye.")
    design.add("u", session)
    [found] = design.search("u", "kayak", 5)
    assert found.text == "assistant: Which boat?\n\nuser: A red kayak.\n\nassistant: Nice."
    assert found.time == session.time


def test_notes_come_first_and_neither_k_nor_the_budget_drops_the_slices(server, local_models):
    server.then = replies(Notes=NOTES)
    design = RagSlices("m")
    for _ in range(4):
        design.add("u", trajectory("Order goods", *(page + "\nrow" * 2000 for page in PAGES)))
    assert "Pallet count" not in str(asked(server, "Notes"))  # the note-taker reads no trees
    found = design.search("u", "pallet count", 5, context_chars=3000)
    assert [memory.id.split()[0] for memory in found] == ["procedure", "procedure", "hints", "slice", "slice"]
    assert sum(map(len, texts(found))) <= 3000
    assert all("Pallet count" in memory.text for memory in found[3:])


def test_runbook_r_searches_each_pool_with_its_own_query(server, local_models):
    server.then = replies(
        Notes=NOTES,
        Event=lambda step: {
            "overview": "A step.",
            "state_transition": f"Now {step['after'].splitlines()[-1]}",
        },
        Queries=[
            {
                "raw_state_queries": ["Home", "Sign out"],
                "event_query": "Order saved",
                "note_query": "ordering",
            },
            {"raw_state_queries": [], "event_query": "Stock", "note_query": ""},
        ],
    )
    design = RunbookR("m")
    design.add("u", trajectory("Order goods", *PAGES))
    found = design.search("u", "What happens?", 20)
    kinds = [memory.id.split()[0] for memory in found]
    assert kinds[:8] == ["procedure", "hints", *["event"] * 4, "slice", "slice"]
    assert "Order saved" in found[2].text
    assert "Home" in found[6].text and "Sign out" in found[7].text
    assert {memory.id.split()[0] for memory in design.search("u", "And then?", 20)} == {"event"}


def step(tool, path="", text="", spans=()):
    spans = [dict(zip(("trajectory", "first_state", "last_state"), span, strict=True)) for span in spans]
    return {"thought": "", "tool": tool, "path": path, "text": text, "start": 1, "spans": spans}


def test_runbook_c_investigates_and_is_told_its_mistakes(server, tmp_path):
    server.then = replies(
        Step=[
            step("list", "trajectories"),
            step("search", ".", "COUNT pallet"),
            step("show", "../secret.txt"),
            step("finish", spans=[(0, 0, 5)]),
            step("finish", spans=[(0, 0, 4)] * 5),
            step("finish", text="It is on the third page.", spans=[(0, 2, 3)]),
        ]
    )
    design, run = RunbookC("m", workdir=tmp_path / "work"), trajectory("Order goods", *PAGES, images="abcde")
    (tmp_path / "work" / "secret.txt").write_text("hidden words")
    design.add("../u", run)
    analysis, span = design.search("../u", "Where is the count entered?", 5)
    assert analysis.text == "It is on the third page."
    assert [page in span.text for page in PAGES] == [False, False, True, True, False]
    assert span.images == ("c", "d")
    last = asked(server, "Step")[-1]
    listed, matched, *errors = (each["output"] for each in last["steps"])
    assert "Order goods" in last["index.md"] and listed == "0/"
    assert matched == "trajectories/0/state-2.txt:4: [2] textbox 'Pallet count'"
    assert [error.split()[0] for error in errors] == ["Error:"] * 3 and "at most 20" in errors[2]
    assert "hidden words" not in str(last)

    assert len(list((tmp_path / "work").rglob("state-*.txt"))) == 5
    design.forget("../u")
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["secret.txt"]


def test_an_investigation_that_never_ends_gives_what_it_opened(server, tmp_path):
    server.then = replies(Step=step("show", "trajectories/0/state-1.txt"))
    design = RunbookC("m", steps=3, workdir=tmp_path)
    design.add("u", chat("Which boat?", "A red kayak."))
    assert texts(design.search("u", "boat", 5)) == ["assistant: A red kayak."]
    assert len(server.seen) == 3


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "secret.txt").write_text("hidden words")
    inside = tmp_path / "inside"
    inside.mkdir()
    (inside / "page.txt").write_text("a" * 30_000 + "!\n(a+)+$ stays text")
    (inside / "file-link").symlink_to(tmp_path / "outside" / "secret.txt")
    (inside / "folder-link").symlink_to(tmp_path / "outside")
    (inside / "loop").symlink_to(inside / "loop")
    return FileTools(inside)


@pytest.mark.parametrize(
    "path",
    [
        "..",
        "../outside/secret.txt",
        "..\\outside\\secret.txt",
        "{tmp}/outside/secret.txt",
        "{tmp}/outside",
        "file-link",
        "folder-link",
        "folder-link/secret.txt",
        "loop",
        "missing",
        "a\0b",
        pytest.param("x" * 5000, id="too-long"),
    ],
)
def test_no_tool_leaves_the_folder(tools, tmp_path, path):
    path = path.format(tmp=tmp_path)
    for call in (tools.list, tools.show, lambda path: tools.search(path, "hidden")):
        with pytest.raises(ToolError):
            call(path)


def test_links_are_neither_listed_nor_searched(tools):
    assert tools.list(".") == "page.txt"
    assert tools.search(".", "hidden").startswith("No line")


def test_a_pattern_is_plain_text_and_long_output_comes_in_pages(tools):
    assert tools.search(".", "(a+)+$").endswith(": (a+)+$ stays text")
    first = tools.show("page.txt")
    assert len(first) <= LONGEST_OUTPUT and first.endswith("start=3.)")
    assert "stays text" in tools.show("page.txt", start=8)


def test_screenshots_and_the_questions_image_reach_the_model(server, local_models, tmp_path):
    (tmp_path / "page.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    image = str(tmp_path / "page.png")
    server.then = lambda seen: says(json.dumps(example(seen.schema)))
    design = RunbookR("m")
    design.add("u", trajectory("Order goods", *PAGES[:2], images=[image, image]))
    design.search("u", "What is this?", 5, images=[image])
    sent = {seen.schema["title"]: str(seen.body).count("data:image/png") for seen in server.seen}
    assert sent == {"Notes": 2, "Event": 2, "Queries": 1}
