"""The model endpoint of the products that run in process: real MiniLM embeddings, and scripted chat."""

import json
import os
from contextlib import contextmanager

import pytest
from llm_server import LlmServer, _Handler

from halu.encoders.local import LocalModels
from halu.errors import UnavailableError
from halu.text.english.person import third_person
from halu.text.words import sentences

MODELS = LocalModels()


def facts_in(turns):
    """The scripted extractor: what the user says of themselves, reworded in the third person."""
    said = [sentence for turn in turns for sentence in sentences(turn) if sentence.startswith(("I ", "My "))]
    return [third_person(sentence, None) for sentence in said if "moved" not in sentence]


def contradicts(fact, other):
    return fact != other and "lives in" in fact and "lives in" in other


def between(text, start, end):
    return text.rpartition(start)[2].partition(end)[0].strip()


class _WithEmbeddings(_Handler):
    def do_POST(self):
        if self.path != "/v1/embeddings":
            return super().do_POST()
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.embedded += texts
        rows = [{"index": n, "embedding": row.tolist()} for n, row in enumerate(MODELS.embed(texts))]
        tokens = sum(len(text.split()) for text in texts)
        payload = json.dumps({"data": rows, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}})
        self.send_response(400 if self.server.refuses(texts) else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        return self.wfile.write(payload.encode())


class ModelServer(LlmServer):
    def __init__(self, chat):
        super().__init__(then=chat)
        self._http.RequestHandlerClass = _WithEmbeddings
        self.embedded = self._http.embedded = []
        self.refuse_to_embed(lambda texts: False)

    def refuse_to_embed(self, when):
        self._http.refuses = when


@contextmanager
def serving(chat, monkeypatch):
    try:
        MODELS.embed(["ready"])
    except UnavailableError as error:
        if os.environ.get("HALU_TEST_REQUIRE_MODELS"):
            raise
        pytest.skip(str(error))
    with ModelServer(chat) as server:
        yield server.point_at(monkeypatch)
