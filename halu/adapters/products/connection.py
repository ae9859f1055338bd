"""The HTTP client under every hosted product's SDK. The SDKs' own retries are off, as they repeat writes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from halu.adapters.products.common import ProductError, Refused
from halu.retries import Transient, Waits, retry_after, with_retries

READ_TIMEOUT = 60.0
RATE_LIMIT_BUDGET = 90.0  # for one request; a search as a whole has 120 s
ATTEMPTS = 3


def _refusal_by_status(call: str, response: httpx.Response) -> Refused | None:
    return Refused(call, response.status_code, response.text) if response.is_error else None


class Connection(httpx.Client):
    """Waits out rate limits, and repeats a failed request only if that cannot store anything twice."""

    def __init__(self, base_url: str, write_timeout: float) -> None:
        super().__init__(base_url=base_url, follow_redirects=True)
        self.rate_limit_waits = Waits()
        # For a product that tells of faults in a reply's body. Its verdict goes before the HTTP status.
        self.refusal_in_body: Callable[[str, bytes], Refused | None] = lambda call, body: None
        self._write_timeout = write_timeout
        self._writing = False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Requests made here may take long, and none that may have been applied is sent again."""
        self._writing = True
        try:
            yield
        finally:
            self._writing = False

    def send(self, request: httpx.Request, **keywords: Any) -> httpx.Response:
        timeout = max(self._write_timeout if self._writing else 0, READ_TIMEOUT)
        request.extensions["timeout"] = httpx.Timeout(timeout, connect=10).as_dict()
        call = f"{request.method} {request.url.path}"
        attempts_if_sent = 1 if self._writing else ATTEMPTS

        def once() -> httpx.Response:
            response = httpx.Client.send(self, request, **keywords)
            refusal = self.refusal_in_body(call, response.read()) or _refusal_by_status(call, response)
            if refusal is None:
                return response
            if refusal.status == httpx.codes.TOO_MANY_REQUESTS:  # turned away unread, even a write
                raise Transient(refusal, asked=retry_after(response.headers))
            raise refusal

        def past_rate_limits() -> httpx.Response:
            try:
                return with_retries(once, self.rate_limit_waits, RATE_LIMIT_BUDGET)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:  # nothing was sent
                unreachable = ConnectionError(f"{request.url.netloc.decode()} cannot be reached: {error}")
                raise Transient(unreachable, ATTEMPTS) from None
            except httpx.TimeoutException:
                raise ProductError(f"{call} got no reply in {timeout:g} s") from None
            except httpx.TransportError as error:
                lost = ProductError(f"{call} lost its connection: {error}")
                raise Transient(lost, attempts_if_sent) from None
            except Refused as refusal:
                raise Transient(refusal, attempts_if_sent if refusal.status >= 500 else 1) from None

        return with_retries(past_rate_limits, Waits())  # time lost to the product's own faults is its latency
