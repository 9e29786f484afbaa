import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from contextlib import suppress
from typing import Any, Literal

from ._api import Refused
from ._checkpoints import Checkpoints
from ._errors import logger
from ._execute import Handler, execute, pause_time
from ._run import Run

KEEP_ALIVE_SECONDS = 5
CLAIM_TIMEOUT_SECONDS = 30

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]


class BadRequest(Exception):
    """The worker's refusal of a request. One without a message has no body."""

    def __init__(self, status: int, message: str = "") -> None:
        self.status = status
        code = "VALIDATION_FAILED" if status == 400 else "CLIP_FAILED"
        self.body = json.dumps({"error": {"code": code, "message": message}}).encode() if message else b""


def create_worker(
    handlers: Mapping[str, Handler] | Handler,
    *,
    key: str | Literal[False] | None,
    lease_ms: int | None = None,
    pause_after_ms: int | None = None,
) -> "Worker":
    """An ASGI app for a `worker` route. `handlers` has a function for each `model`, or is one function for all.

    While `key` is None or empty every job is refused. With `False` it takes jobs from anyone who can reach it.
    """
    return Worker(handlers, key, lease_ms, pause_after_ms)


class Worker:
    def __init__(
        self,
        handlers: Mapping[str, Handler] | Handler,
        key: str | Literal[False] | None,
        lease_ms: int | None,
        pause_after_ms: int | None,
    ) -> None:
        self._handlers = handlers
        self._key = key
        self._lease_ms = lease_ms
        self._pause_after_ms = pause_after_ms
        # The event loop holds its tasks only weakly.
        self._runs: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        try:
            self._check_caller(scope)
            running = await self._begin(await read_job(receive))
        except BadRequest as refusal:
            await send(response_start(refusal.status, b"application/json"))
            await send({"type": "http.response.body", "body": refusal.body})
            return
        # A serverless function lives only while it answers. The run goes on if the server closes this answer.
        with suppress(OSError):
            await send(response_start(200, b"application/x-ndjson"))
            while not running.done():
                await send({"type": "http.response.body", "body": b"\n", "more_body": True})
                await asyncio.wait([running], timeout=KEEP_ALIVE_SECONDS)
            await send({"type": "http.response.body"})

    def _check_caller(self, scope: Event) -> None:
        if scope["method"] != "POST":
            raise BadRequest(405)
        if self._key is False:
            return
        key = (self._key or "").strip()
        if not key:
            logger.error("create_worker has no key. Pass the route's key as `key`, and check that it is set.")
            raise BadRequest(500, "The worker has no key set.")
        if not secrets.compare_digest(dict(scope["headers"]).get(b"authorization", b""), f"Bearer {key}".encode()):
            raise BadRequest(401)

    async def _begin(self, request: dict[str, Any]) -> asyncio.Task[None]:
        handler = self._handlers if callable(self._handlers) else self._handlers.get(request["model"])
        if not handler:
            raise BadRequest(400, f"The worker has no model named {request['model']}.")
        run = Run(request["writer"]["url"], request["writer"]["token"])
        checkpoints = Checkpoints(run, await self._claim(run), True, pause_time(self._pause_after_ms))

        async def work() -> None:
            try:
                await execute(run, request, checkpoints, handler)
            finally:
                await run.close()

        running = asyncio.create_task(work())
        self._runs.add(running)
        running.add_done_callback(self._runs.discard)
        return running

    async def _claim(self, run: Run) -> list[dict[str, Any]]:
        try:
            async with asyncio.timeout(CLAIM_TIMEOUT_SECONDS):
                return await run.claim(None, self._lease_ms)
        except Refused as refusal:
            run.stop(refusal)
            failure = BadRequest(409, str(refusal))
        except TimeoutError:
            failure = BadRequest(500, "The worker cannot reach the Paperclip server at its --public-url.")
        await run.close()
        raise failure


async def read_job(receive: Receive) -> dict[str, Any]:
    body = bytearray()
    event: Event = {"more_body": True}
    while event.get("more_body"):
        event = await receive()
        body += event.get("body", b"")
    with suppress(ValueError):
        request = json.loads(body)
        if isinstance(request, dict) and request.get("writer"):
            return request
    raise BadRequest(400, "The request is not a job with a `writer`.")


def response_start(status: int, content_type: bytes) -> Event:
    return {"type": "http.response.start", "status": status, "headers": [(b"content-type", content_type)]}
