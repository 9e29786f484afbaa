import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ._errors import JobStopped

Result = TypeVar("Result")

# Runs a blocking function on the thread that waits in `LoopThread.call_with`.
CallBack = Callable[[Callable[[], Any]], Awaitable[Any]]


class LoopThread:
    """An event loop beside the caller's thread, where heartbeats and writes go on while the job's code blocks."""

    def __init__(self) -> None:
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._closing = asyncio.Event()

        async def serve() -> None:
            started.set_result(asyncio.get_running_loop())
            await self._closing.wait()

        self._thread = threading.Thread(target=asyncio.run, args=[serve()], name="paperclip-worker", daemon=True)
        self._thread.start()
        self._loop = started.result()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def call(self, begin: Callable[[], Awaitable[Result]]) -> Result:
        return self.call_with(lambda _: begin())

    def call_with(self, begin: Callable[[CallBack], Awaitable[Result]]) -> Result:
        """Awaits `begin` on the loop. The job's code comes back to this thread, which has its locals and signals."""
        calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()

        async def call_back(function: Callable[[], Any]) -> Any:
            returned: Future[Any] = Future()
            calls.put((function, returned))
            return await asyncio.wrap_future(returned)

        async def on_loop() -> Result:
            return await begin(call_back)

        outcome = asyncio.run_coroutine_threadsafe(on_loop(), self._loop)
        outcome.add_done_callback(lambda _: calls.put(None))
        for function, returned in iter(calls.get, None):
            if returned.set_running_or_notify_cancel():
                try:
                    returned.set_result(function())
                except StopIteration as error:
                    # An asyncio future cannot hold this one, and would never settle.
                    returned.set_exception(RuntimeError(f"The job raised {error!r}."))
                except (Exception, JobStopped) as error:
                    returned.set_exception(error)
        return outcome.result()
