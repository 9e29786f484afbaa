import asyncio
import json
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any

from ._api import Refused, WriterApi
from ._errors import JobStopped, Signal, logger
from ._lines import Line, to_json, without_none

# A write of this size fits the 1 MiB that proxies commonly allow.
BATCH_BYTES = 256 * 1024
# A job that awaits its output is held up while this much is not stored.
BACKLOG_BYTES = 4 * BATCH_BYTES


class Run:
    """One claim of one job: it keeps the lease, writes lines in order, and learns when the job has to stop."""

    def __init__(self, url: str, token: str) -> None:
        self.claim_id = str(uuid.uuid4())
        self.api = WriterApi(url, token)
        self.signal = Signal()
        self.on_stop: Callable[[], object] = lambda: None
        # Whether it has had its last line, or has been stopped.
        self.is_over = False
        self._waiting: deque[str] = deque()
        self._backlog = 0
        self._added = 0
        self._stored = 0
        self._heartbeats: asyncio.Task[None] | None = None
        self._writing: asyncio.Task[None] | None = None

    async def claim(self, after: str | None, lease_ms: int | None) -> list[dict[str, Any]]:
        """Returns the job's checkpoints."""
        request = without_none(claim=self.claim_id, after=after, lease_ms=lease_ms)
        claimed = json.loads(await self.api.send("claim", to_json(request)))
        self._heartbeats = asyncio.create_task(self._keep_lease(claimed["lease_ms"] / 1000))
        checkpoints: list[dict[str, Any]] = claimed["checkpoints"]
        return checkpoints

    def write(self, lines: list[Line]) -> None:
        self.raise_if_over()
        for line in map(to_json, lines):
            self._waiting.append(line)
            self._backlog += len(line)
            self._added += 1
            self._writing = self._writing or asyncio.create_task(self._write_batch())

    async def has_room(self) -> None:
        await self._write_while(lambda: self._backlog > BACKLOG_BYTES)
        # A job that only computes and writes must still let its lines and heartbeats go out.
        await asyncio.sleep(0)

    async def store(self, lines: list[Line]) -> None:
        """Returns once the server has stored these lines."""
        self.write(lines)
        target = self._added
        await self._write_while(lambda: self._stored < target)
        self.raise_if_over()

    def end(self, lines: list[Line]) -> None:
        """Queues the run's last lines, unless it is over already."""
        if not self.is_over:
            self.write(lines)
            self.is_over = True

    async def flush(self) -> None:
        await self._write_while(lambda: True)

    async def close(self) -> None:
        tasks = [task for task in (self._heartbeats, self._writing) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.api.close()

    def raise_if_over(self) -> None:
        if self.is_over:
            raise self.signal.reason or JobStopped("lost", "This run of the job is over.")

    def stop(self, refusal: Refused) -> None:
        if not refusal.is_routine:
            logger.error("%s refused a request. %s", self.api.url, refusal)
        if not self.is_over:
            self.is_over = True
            self.signal.abort(refusal)
            self.on_stop()

    async def _write_while(self, condition: Callable[[], bool]) -> None:
        while self._writing and condition():
            # Unlike a plain await, this does not cancel the write when the job is cancelled.
            await asyncio.wait([self._writing])

    async def _write_batch(self) -> None:
        """One write is in flight at a time. The lines that come meanwhile go together in the next."""
        batch = [self._waiting.popleft()]
        size = len(batch[0])
        while self._waiting and size + len(self._waiting[0]) <= BATCH_BYTES:
            size += len(self._waiting[0])
            batch.append(self._waiting.popleft())
        try:
            await self.api.send(f"lines?claim={self.claim_id}&from={self._stored}", "\n".join(batch))
            self._stored += len(batch)
            self._backlog -= size
        except Refused as refusal:
            self._waiting.clear()
            self.stop(refusal)
        finally:
            self._writing = None
        if self._waiting:
            self._writing = asyncio.create_task(self._write_batch())

    async def _keep_lease(self, lease_seconds: float) -> None:
        """The server holds each heartbeat for a while, and refuses it as soon as the run is over."""
        try:
            while True:
                await self.api.send(f"heartbeat?claim={self.claim_id}", "", lease_seconds * 2 / 3)
        except Refused as refusal:
            self.stop(refusal)
