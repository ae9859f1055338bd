"""Data that is not English: no score from an English judge, and a true one from `multilingual`."""

import pytest
from support import cli, write_lines

import halu
from halu.judges.cases import CoverageCase, is_english
from halu.text.keyword_index import KeywordIndex
from halu.text.words import sentences

# The user, and for each session what is said, a store's note and the gold; then the question and its answer.
LIVES = {
    "zh": (
        "小林",
        ("我在成都当护士。", "用户是成都的一名护士", "小林在成都工作。"),
        ("我换工作了，现在在杭州上班。", "用户目前在杭州上班", "小林在杭州工作。"),
        ("小林在哪里上班？", "杭州"),
    ),
    "ja": (
        "葵",
        ("私は札幌に住んでいます。", "札幌在住", "葵は札幌に住んでいる。"),
        ("先月から福岡に住んでいます。", "福岡在住", "葵は福岡に住んでいる。"),
        ("葵はどこに住んでいますか？", "福岡"),
    ),
    "ko": (
        "지우",
        ("저는 대구에 살아요.", "대구에 거주함", "지우는 대구에 산다."),
        ("이사해서 지금은 인천에 살아요.", "인천으로 이사함", "지우는 인천에 산다."),
        ("지우는 어디에 살아요?", "인천"),
    ),
    "de": (
        "Jule",
        ("Ich wohne seit Jahren in Kiel.", "Wohnhaft in Kiel", "Jule wohnt in Kiel."),
        ("Ich bin umgezogen und wohne jetzt in Ulm.", "Ist nach Ulm gezogen", "Jule wohnt in Ulm."),
        ("Wo wohne ich jetzt?", "Ulm"),
    ),
}


@pytest.fixture
def data():
    rows = [{"kind": "halu", "version": 1}]
    for id, (name, *sessions, (question, answer)) in LIVES.items():
        rows.append({"kind": "user", "id": id, "name": name})
        for number, (said, _, gold) in enumerate(sessions):
            rows += [
                {"kind": "session", "time": f"2025-0{number + 1}-10"},
                {"kind": "message", "role": "user", "content": said},
                {"kind": "point", "id": f"p{number}", "text": gold, "supersedes": ["p0"] * number},
            ]
        rows.append({"kind": "question", "text": question, "answer": answer, "evidence": ["p1"]})
    return write_lines("data.jsonl", rows)


class OneNote:
    def __init__(self, frozen=False):
        self.frozen, self.notes = frozen, {}
        self.written = {said: note for _, *sessions, _ in LIVES.values() for said, note, _ in sessions}

    def add(self, user, session):
        if self.frozen and user in self.notes:
            return []
        self.notes[user] = [self.written[session.messages[0].content]]
        return self.notes[user]

    def search(self, user, query, k):
        return self.notes.get(user, [])


def test_an_english_judge_gives_no_score_and_names_the_one_that_can(data):
    done = cli("run", "--dataset", data, "--system", "bm25", "--judge", "lexical", "--out", "run", expect=3)
    assert "--judge multilingual" in " ".join((done.stdout + done.stderr).split())
    report = halu.report("run")
    assert [report[name].value for name in ("extraction.recall", "update.accuracy", "qa.correct")] == [
        None
    ] * 3
    assert halu.gate("run", baseline="run", max_drop={"update.accuracy": 0.1}).exit_code == 3


@pytest.mark.slow
def test_the_multilingual_judge_tells_a_sound_memory_from_a_frozen_one(data, fetched):
    sound, frozen = (
        halu.run(
            data, OneNote, options={"frozen": frozen}, judge=fetched("multilingual"), out=f"frozen-{frozen}"
        )
        for frozen in (False, True)
    )
    names = ("extraction.recall", "extraction.precision", "update.accuracy")
    assert min(sound.report[name].value for name in names) >= 0.75  # it misreads the tersest Japanese notes
    assert frozen.report["update.accuracy"].value == sound.report["update.stale"].value == 0
    assert frozen.report["update.stale"].value >= 0.5


@pytest.mark.parametrize("system", ["bm25", "facts"])
@pytest.mark.slow
def test_the_baselines_find_and_answer_without_spaces(data, fetched, local_models, system):
    report = halu.run(data, system, judge=fetched("multilingual"), out="run").report
    assert (report["retrieval.recall"].value, report["qa.correct"].value) == (1, 1)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [("他养的猫叫什么", 0), ("好きなコーヒーは？", 1), ("부산에서 뭐 했어요", 2), ("iPhone", 3)],
)
def test_a_word_is_found_inside_a_run_of_characters(query, wanted):
    texts = [
        "我家有一只猫，叫团子",
        "毎朝コーヒーを飲みます",
        "주말에 부산으로 여행 갔다",
        "我昨天买了iPhone手机",
    ]
    assert KeywordIndex(texts).search(query, 1) == [wanted]


def test_sentences_end_without_a_space():
    text = "他说：「走吧。」你去吗?我不去！그래요. 알겠어요."
    assert sentences(text) == ["他说：「走吧。」", "你去吗?", "我不去！", "그래요.", "알겠어요."]


@pytest.mark.parametrize(
    ("point", "memory", "english"),
    [
        ("José lives in São Paulo.", "Based in São Paulo with Inês de la Cruz", True),
        ("Zoë likes crème brûlée.", "favourite dessert: crème brûlée", True),
        ("Mei's name is written 美.", "The user writes her name as 美 in Japanese", True),
        ("Mei lives in Kyoto.", "ユーザーは京都に住んでいる", False),
        ("Paula trabaja en una tienda de flores.", "Es florista", False),
    ],
)
def test_foreign_names_and_loan_words_leave_a_case_english(point, memory, english):
    assert is_english(CoverageCase(point=point, memories=(memory,))) is english
