"""Whether an answer declines, and what it repeats, is the judge's to say. Word rules fill in where it has not."""

from support import run, write_lines

DATA = [
    {"kind": "halu", "version": 1},
    {"kind": "user", "id": "ida", "name": "Ida"},
    {"kind": "session", "time": "2025-01-10"},
    {"kind": "message", "role": "user", "content": "I work as a physician."},
    {"kind": "point", "id": "old", "text": "Ida works as a physician."},
    {"kind": "session", "time": "2025-06-10"},
    {"kind": "message", "role": "user", "content": "I have left that job, and work as a florist."},
    {"kind": "point", "id": "new", "text": "Ida works as a florist.", "supersedes": "old"},
    {"kind": "question", "text": "What is Ida's job?", "answer": "Florist", "evidence": ["new"]},
    {"kind": "question", "text": "What is Ida's shop called?", "answer": "Unknown", "unanswerable": True},
]


class Paraphrases:
    """It keeps the old value beside the new one, and answers from it in other words."""

    def add(self, user, session):
        return [session.messages[0].content]

    def search(self, user, query, k):
        return ["Ida works as a physician.", "Ida works as a florist."]

    def answer(self, user, question, context):
        return "NO_MATCH" if "shop" in question.text else "She is a doctor."


def reading(judge):
    done = run(Paraphrases, write_lines("data.jsonl", DATA), judge=judge)
    (failure,) = (each for each in done.failures(stage="qa") if "job" in each.text)
    return failure.kind, failure.cause, done.report["qa.abstention"].value


def test_the_trained_judge_reads_both_in_any_words(local_models):
    assert reading("local") == ("stale value", "update", 1)


def test_word_rules_stand_in_for_a_judge_that_does_not_say():
    assert reading("lexical") == ("fabricated", "reasoning", 0)
