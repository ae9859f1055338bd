"""The LLM and embedder behind a real MemOS or Memobase server. Run it first, and point the server at it:

    PYTHONPATH=tests python -m products.scripted_models PORT

It keeps what the user says of themselves. The servers outlive a test, so a fault is asked for in the text.
"""

import ast
import json
import re
import sys
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from llm_server import Response, says, status

DIMENSIONS = 384
BREAKS_THE_LLM = "LLMFAULT"
BREAKS_THE_EMBEDDER = "EMBEDFAULT"  # in what is said, or in a query
BREAKS_EMBEDDING_A_MEMORY = "STOREFAULT"  # only once the LLM has passed it on, as BREAKS_THE_EMBEDDER


def facts(said):
    found = re.findall(r"\b(?:I|My) [^.\n]*\.", said)
    return [fact.replace(BREAKS_EMBEDDING_A_MEMORY, BREAKS_THE_EMBEDDER) for fact in found]


def for_memos(prompt):
    said = prompt.rpartition("Conversation:\n")[2] if "memory list" in prompt else ""
    rows = [{"key": "fact", "memory_type": "UserMemory", "value": fact, "tags": []} for fact in facts(said)]
    return json.dumps({"memory list": rows, "summary": ""})


def for_memobase(prompt):
    """It asks for a log of the chat, then for profile slots in that log, then how to merge each slot."""
    if "### Input Chats" in prompt:
        turns = re.findall(r"^\[(\d+/\d+/\d+)[^\]]*\] (?:[^:\n]*\(user\)|user): (.*)", prompt, re.MULTILINE)
        return "\n".join(f"- {fact} [mention {day}] // info" for day, said in turns for fact in facts(said))
    if "#### Memo" in prompt:
        homes = re.findall(r"I live in [^.]*\.", prompt.partition("#### Memo")[2])
        return "\n".join(f"- basic_info::home::{home}" for home in homes[-1:])
    memos = ast.literal_eval(prompt.strip()) if prompt.strip().startswith("[") else []
    return "\n".join(f"{memo['memo_id']}. UPDATE::{memo['new_info']}" for memo in memos)


def chat(body):
    prompt = body["messages"][-1]["content"]
    if BREAKS_THE_LLM in prompt:
        return status(400, "The model is out of order.")
    return says({"memos": for_memos, "memobase": for_memobase}[body["model"]](prompt))


def vector(text):
    counts = [0.1] + [0.0] * (DIMENSIONS - 1)  # so that any two texts are a little alike
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return counts


def embeddings(body):
    if any(BREAKS_THE_EMBEDDER in text for text in body["input"]):
        return status(400, "The embedder is out of order.")
    rows = [{"index": index, "embedding": vector(text)} for index, text in enumerate(body["input"])]
    return Response({"data": rows, "usage": {"prompt_tokens": 1, "total_tokens": 1}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = embeddings(body) if self.path.endswith("/embeddings") else chat(body)
        payload = json.dumps(response.body).encode()
        self.send_response(response.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
