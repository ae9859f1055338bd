"""The HTTP client under every hosted product's SDK. The SDKs' own retries are off, as they repeat writes."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from halu.adapters.products.common import ProductError, Refused

READ_TIMEOUT = 60.0
RATE_LIMIT_BUDGET = 90.0  # for one request; a search as a whole has 120 s
RETRIES = 2
FIRST_PAUSE = 0.5


class Connection(httpx.Client):
    """Waits out rate limits, and repeats a failed request only if that cannot store anything twice."""

    def __init__(self, base_url: str, write_timeout: float) -> None:
        super().__init__(base_url=base_url, follow_redirects=True)
        self.wait_seconds = 0.0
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
        for retry in itertools.count():
            failure: Exception
            try:
                response = self._send_within_rate_limit(request, **keywords)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = ConnectionError(f"{request.url.netloc.decode()} cannot be reached: {error}")
                repeatable = True  # nothing was sent
            except httpx.TimeoutException:
                failure, repeatable = ProductError(f"{call} got no reply in {timeout:g} s"), False
            except httpx.TransportError as error:
                failure, repeatable = ProductError(f"{call} lost its connection: {error}"), not self._writing
            else:
                if not response.is_error:
                    break
                failure = Refused(call, response.status_code, response.read().decode(errors="replace"))
                repeatable = response.is_server_error and not self._writing
            if not repeatable or retry == RETRIES:
                raise failure
            time.sleep(FIRST_PAUSE * 2**retry)
        return response

    def _send_within_rate_limit(self, request: httpx.Request, **keywords: Any) -> httpx.Response:
        """A 429 turns a request away unread, so even a write is sent again."""
        waited = 0.0
        while (response := super().send(request, **keywords)).status_code == httpx.codes.TOO_MANY_REQUESTS:
            # Doubles the time waited so far, so that a server that keeps saying "0" is not hammered.
            pause = max(_retry_after(response), waited, FIRST_PAUSE)
            if waited + pause > RATE_LIMIT_BUDGET:
                break
            response.close()
            time.sleep(pause)
            waited += pause
            self.wait_seconds += pause
        return response


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("retry-after", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
