import asyncio
import functools
import itertools
import random
from collections.abc import AsyncGenerator

import httpx

from ._errors import JobStopped, StopKind, logger

FIRST_RETRY_SECONDS = 0.025
LONGEST_RETRY_SECONDS = 1.0
FAILURES_BEFORE_WARNING = 10
REQUEST_TIMEOUT_SECONDS = 60.0

# Loading the certificates takes longer than many a run.
ssl_context = functools.cache(httpx.create_ssl_context)


class Refused(JobStopped):
    """The server's final "no" to a request."""

    def __init__(self, status: int, message: str, reason: str | None = None) -> None:
        super().__init__(stop_kind(status, reason), message)
        # Whether it says only that the job is over or in other hands, which is no fault of the worker.
        self.is_routine = status in (404, 409)


def stop_kind(status: int, reason: str | None) -> StopKind:
    if status == 404 or reason == "JOB_CANCELLED":
        return "cancelled"
    return "timeout" if reason == "JOB_TIMED_OUT" else "lost"


class WriterApi:
    """The requests of docs/reference/worker-protocol.md. Each is repeated until the server answers it."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.token = token
        self._http = httpx.AsyncClient(
            base_url=url,
            headers={"authorization": f"Bearer {token}"},
            timeout=REQUEST_TIMEOUT_SECONDS,
            verify=ssl_context(),
        )

    async def send(self, path: str, body: str | None = None, seconds: float = REQUEST_TIMEOUT_SECONDS) -> bytes:
        """A POST if it has a body, else a GET. The time limit exposes a connection that has died silently."""
        failures = 0
        while True:
            try:
                method = "GET" if body is None else "POST"
                response = await self._http.request(method, path, content=body, timeout=seconds)
                await check(response)
                return response.content
            except httpx.HTTPError as error:
                failures += 1
                await self._wait_to_retry(error, failures)

    async def download(self, path: str) -> AsyncGenerator[bytes, None]:
        """A download that is cut begins again, and passes over the bytes that it has given already."""
        given = 0
        for failures in itertools.count(1):
            try:
                async with self._http.stream("GET", path) as response:
                    await check(response)
                    position = 0
                    async for piece in response.aiter_bytes():
                        unseen = piece[max(given - position, 0) :]
                        position += len(piece)
                        given += len(unseen)
                        if unseen:
                            yield unseen
                return
            except httpx.HTTPError as error:
                await self._wait_to_retry(error, failures)

    async def close(self) -> None:
        await self._http.aclose()

    async def _wait_to_retry(self, error: httpx.HTTPError, failures: int) -> None:
        if failures == FAILURES_BEFORE_WARNING:
            logger.warning("Still trying to reach %s, which is set by --public-url: %r", self.url, error)
        longest = min(FIRST_RETRY_SECONDS * 2 ** min(failures, 16), LONGEST_RETRY_SECONDS)
        await asyncio.sleep(random.uniform(longest / 2, longest))


async def check(response: httpx.Response) -> None:
    status = response.status_code
    # During a deploy a gateway may answer anything, a 200 or a 404 too.
    is_from_server = "paperclip-protocol" in response.headers
    if response.is_success and is_from_server:
        return
    if is_from_server and status < 500 and status not in (408, 429):
        await response.aread()
        error = response.json()["error"]
        raise Refused(status, error["message"], error.get("reason"))
    if status == 413:
        raise Refused(status, "A proxy before the server refused a write as too large.")
    raise httpx.HTTPError(f"The answer had the status {status}.")
