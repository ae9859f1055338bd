"""The judge that asks an LLM, a session at a time.

`llm:MODEL` needs `OPENAI_API_KEY` for OpenAI, or `OPENAI_BASE_URL` for any other server, as in
`http://localhost:8080/v1`. A local server needs no key.

**Its prompts have no measured agreement with labelled cases.** Before you trust a model, run `halu audit CASES
--judge llm:MODEL` on cases that you have labelled. A server that enforces the reply's schema gets well-formed
verdicts even from a model that cannot judge, and only an audit shows that they are wrong. The prompts and
batches are not those of any benchmark's authors, so figures differ from a paper's.
"""
