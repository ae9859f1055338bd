"""Reading a store's dump. The products' shapes are made with their own SDKs' types where those are installed."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from halu.errors import InputError
from halu.inputs.store_fields import StoreFields
from halu.inputs.stores import read_store
from halu.inputs.tables import write_tables

MAY, JUNE = "2025-05-01T10:00:00Z", "2025-06-01T10:00:00Z"


def read(value, **fields):
    Path("dump").write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")
    return read_store([Path("dump")], StoreFields(**fields))


def brief(rows):
    return [(row.id, row.user, row.text, row.time and row.time.month, row.retired) for row in rows]


SHAPES = {
    "mem0": (
        {
            "results": [
                {"id": "a", "memory": "Likes tea", "user_id": "ana", "created_at": MAY, "updated_at": JUNE},
                {"id": "b", "memory": "Has a cat", "user_id": "ana", "updated_at": None, "replaced_by": "c"},
            ],
            "relations": [{"source": "ana", "relationship": "likes", "target": "tea"}],
        },
        [("a", "ana", "Likes tea", 6, False), ("b", "ana", "Has a cat", None, True)],
    ),
    "mem0's vector store": (
        {"points": [{"id": 7, "payload": {"data": "Likes tea", "user_id": "ana", "created_at": MAY}}]},
        [(7, "ana", "Likes tea", 5, False)],
    ),
    "graphiti": (
        {
            "nodes": [{"uuid": "n", "name": "Ana", "summary": "A person."}],
            "edges": [
                {"uuid": "a", "group_id": "ana", "fact": "Ana rents", "valid_at": MAY, "created_at": JUNE},
                {"uuid": "b", "group_id": "ana", "fact": "Ana skis", "invalid_at": JUNE},
                {
                    "uuid": "c",
                    "group_id": "ana",
                    "fact": "Ana rows",
                    "invalid_at": "2999-01-01",
                    "expired_at": MAY,
                },
            ],
        },
        [
            ("a", "ana", "Ana rents", 5, False),
            ("b", "ana", "Ana skis", None, True),
            ("c", "ana", "Ana rows", None, False),
        ],
    ),
    "langmem": (
        [
            {
                "namespace": ["memories", "ana"],
                "key": "a",
                "value": {"kind": "Memory", "content": {"content": "Skis"}},
            },
            {
                "namespace": ["bo", "triples"],
                "key": "b",
                "value": {"subject": "Bo", "predicate": "lives_in", "object": "Ely"},
            },
            {"prefix": "users.cy.profile", "key": "c", "value": '{"home_town": "Ely", "age": null}'},
        ],
        [
            ("a", "ana", "Skis", None, False),
            ("b", "bo", "Bo lives in Ely", None, False),
            ("c", "cy", "home town: Ely", None, False),
        ],
    ),
    "a letta agent": (
        {
            "id": "agent-1",
            "blocks": (
                blocks := [
                    {"id": "h", "label": "human", "value": "Facts:\n- Skis\n\n- Rows"},
                    {"id": "p", "label": "persona", "value": "I am helpful."},
                ]
            ),
            "memory": {"blocks": blocks},
            "passages": [{"id": "x", "text": "Sold a car", "created_at": MAY, "is_deleted": True}],
        },
        [
            ("h", "agent-1", "Skis", None, False),
            ("h", "agent-1", "Rows", None, False),
            ("x", "agent-1", "Sold a car", 5, True),
        ],
    ),
    "letta's blocks of two agents": (
        [{"id": "h1", "label": "human", "value": "Skis"}, {"id": "h2", "label": "human", "value": "Rows"}],
        [("h1", "h1", "Skis", None, False), ("h2", "h2", "Rows", None, False)],
    ),
    "supermemory": (
        {
            "documents": [],
            "memories": [
                {"id": "a", "memory": "Skis", "isLatest": False, "system": {"createdAt": MAY}},
                {
                    "id": "b",
                    "memory": "Rows",
                    "isForgotten": False,
                    "metadata": {"temporalContext": {"documentDate": JUNE}},
                },
            ],
            "pagination": {"totalPages": 1},
        },
        [("a", "", "Skis", 5, True), ("b", "", "Rows", 6, False)],
    ),
    "supermemory's documents": (
        {
            "documents": [
                {
                    "content": "A chat",
                    "containerTags": ["ana"],
                    "memoryEntries": [{"id": "a", "memory": "Skis"}],
                }
            ]
        },
        [("a", "ana", "Skis", None, False)],
    ),
    "memobase": (
        {
            "data": {
                "profiles": [
                    {"id": "a", "content": "Ely", "attributes": {"topic": "basic_info", "sub_topic": "city"}}
                ],
                "events": [
                    {
                        "id": "e",
                        "event_data": {"event_tip": "- Skied [mention 2025/05/01]"},
                        "created_at": JUNE,
                    }
                ],
            },
            "errno": 0,
        },
        [("a", "", "basic info, city: Ely", None, False), ("e", "", "Skied [mention 2025/05/01]", 5, False)],
    ),
    "memobase's profile by topic": (
        {"ana": {"work": {"title": {"id": "a", "content": "Welder", "updated_at": MAY}}}},
        [("a", "ana", "work, title: Welder", 5, False)],
    ),
    "lists by user": (
        {"ana": ["Skis"], "bo": {"results": [{"id": "b", "memory": "[2025-05-01] Rows"}]}, "cy": []},
        [("#1", "ana", "Skis", None, False), ("b", "bo", "[2025-05-01] Rows", 5, False)],
    ),
    "rows by id": ({"a": {"text": "Skis", "user": "ana"}}, [("a", "ana", "Skis", None, False)]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_products_listing_is_read(name):
    dump, expected = SHAPES[name]
    assert brief(read(dump)) == expected


def test_what_the_sdks_own_types_dump_is_read():
    zep, store = (
        pytest.importorskip("zep_cloud"),
        pytest.importorskip("langgraph.store.memory").InMemoryStore(),
    )
    edge = zep.Edge(uuid_="a", fact="Ana skis", user_uuid="ana", valid_at=MAY, expired_at=JUNE)
    for dump in (zep.EdgePage(items=[edge]).dict(), [edge.model_dump()]):
        assert brief(read(dump)) == [("a", "ana", "Ana skis", 5, True)]
    store.put(("memories", "ana"), "k", {"content": "Skis"})
    (row,) = read([item.dict() for item in store.search(("memories",))])
    assert (row.id, row.user, row.text, row.time.date()) == ("k", "ana", "Skis", datetime.now(UTC).date())


@pytest.mark.parametrize("name", ["dump.csv", "dump.tsv", "dump.xlsx"])
def test_a_sheet_gives_what_json_does(name):
    rows = [
        {"ID": "a", "User ID": "ana", "Memory": "=Likes tea, a lot", "Created At": MAY, "Outdated": "no"},
        {"ID": "b", "metadata": '{"user_id": "bo"}', "Memory": "Skis", "Outdated": "TRUE"},
    ]
    write_tables(
        Path(name), {"rows": rows}, ["ID", "User ID", "Memory", "Created At", "Outdated", "metadata"]
    )
    assert brief(read_store([Path(name)], StoreFields())) == brief(read(rows))
    assert brief(read(rows)) == [("a", "ana", "=Likes tea, a lot", 5, False), ("b", "bo", "Skis", None, True)]


def test_field_flags_name_any_other_shape():
    rows = [{"pk": 1, "doc": {"note": "Skis"}, "path": ["acme", "ana"], "on": MAY, "gone": 1}]
    found = read(rows, id="pk", text="doc.note", user="path.1", time="on", outdated="gone")
    assert brief(found) == [(1, "ana", "Skis", 5, True)]


def test_pages_that_overlap_and_a_file_for_each_user():
    page = json.dumps({"results": [{"id": "a", "memory": "Skis"}, {"memory": "Rows"}]})
    Path("ana.jsonl.gz").write_bytes(gzip.compress(f"{page}\n{page}\n".encode()))
    Path("bo.json").write_text(page)
    rows = read_store([Path("ana.jsonl.gz"), Path("bo.json")], StoreFields())
    assert [(row.user, row.text) for row in rows] == [
        *[("ana", "Skis"), ("ana", "Rows"), ("ana", "Rows")],
        *[("bo", "Skis"), ("bo", "Rows")],
    ]


@pytest.mark.parametrize(
    ("dump", "fields", "message"),
    [
        (
            '{"memory": "Skis"}\n{"id": 2, "note": "Rows", "tag": {"a": "b"}}',
            {},
            r"line 2: .*--text-field.* id, note",
        ),
        ([{"note": "Rows", "labels": ["sport"]}], {}, "--text-field"),
        ([{"memory": "Skis"}], {"text": "note"}, "--text-field note: no such field"),
        ([{"memory": "Skis"}], {"user": "owner"}, "--user-field owner: no row has"),
        ([{"memory": "Skis", "created_at": "03/04/2025"}], {}, "line 1: .*give --date-order dmy"),
        ([{"messages": [{"role": "user", "content": "Hi"}]}], {}, "chat log.*--logs"),
        ({"results": []}, {}, "no memories"),
        ("", {}, "no memories"),
        ("who,note\nana,Skis\n", {}, "--text-field names the column"),
        ("id,memory\n1,Skis, and rows\n", {}, "line 2: this row has 3 cells"),
        ("[1, 2]", {}, "neither JSON nor a sheet|an object or a text"),
    ],
)
def test_a_dump_that_cannot_be_read_says_why(dump, fields, message):
    with pytest.raises(InputError, match=message):
        read(dump, **fields)
