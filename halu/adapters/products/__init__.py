"""Adapters for memory products, a file each. A product's SDK is imported only when its adapter is built.

**No hosted service was contacted, and no real LLM was put behind any product.** Where a product's own library
or server ran, its model was a script. The other adapters ran against a *stand-in*: a local server that enforces
the service's documented limits, with queued writes, small pages, rate limits and dropped connections. That
tests the adapter, and says nothing about the product's memory. The service may differ, so run `halu systems
check` before a long run.

Keys come from the environment and reach no file. The manifest records the version of the SDK or API, and the
settings in force. When you read a product's figures, bear these in mind:

- Relevance cut-offs are set to 0, so that `--k` decides how much comes back. To measure the cut-off that you
  use in production, set the option that the product's section names.
- A memory has no time where the product knows only when it stored the row, because a reader would take that for
  the day of the event. An old value that comes back unflagged beside the new one then counts as stale.
- Requests are counted by halu, and are not the product's bill. Give them a `unit` price under `[prices]` in
  `halu.toml` to see money.
- Some products report success when their own LLM or embedder has failed. Where an adapter can tell, the call
  fails, so that an outage is not scored as quality.
"""
