"""Conversations out of inputs and outputs: Langfuse, LangSmith, OpenTelemetry, and plain lists of pairs.

A trace is what a monitoring tool recorded of one request to your application, and a span is one call within it.

- **Langfuse:** a downloaded trace or session, API responses, and exported traces or observations as JSON or CSV.
  The user is `userId`, and the conversation is `sessionId`.
- **LangSmith:** runs as JSON or CSV, flat or with `child_runs`. The metadata gives the user as `user_id`, and the
  conversation as `thread_id`, `session_id` or `conversation_id`.
- **OpenTelemetry:** OTLP as JSON (spans and logs), downloads from Jaeger and Tempo, and the Python SDK's console
  output. The user is `user.id` or `enduser.id`, and the conversation is `gen_ai.conversation.id` or `session.id`.
- **Pairs:** JSON or a sheet, with fields such as `input` and `output`, `prompt` and `response`, or `user_input` and
  `agent_response`. A sheet with a column `question` or `answer` is read as gold instead.

`--user-field`, `--session-field` and `--time-field` name another field or attribute. With `--messages-field`,
`--role-field` or `--text-field`, the file is read as a plain log.
"""
