"""The blocking form of a job, for Celery tasks and other code with no event loop."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, TypeVar

from . import _execute, _job
from ._loop_thread import CallBack, LoopThread
from ._request import JobFields

__all__ = ["Job", "JobFile", "run_job"]

Result = TypeVar("Result")


class JobFile:
    """An attachment of the request. Its content is fetched each time that it is read."""

    def __init__(self, file: _job.JobFile, loop: LoopThread) -> None:
        self.name = file.name
        self.type = file.type
        self.size = file.size
        self._file = file
        self._loop = loop

    def stream(self) -> Iterator[bytes]:
        pieces = self._file.stream()
        while piece := self._loop.call(lambda: anext(pieces, b"")):
            yield piece

    def bytes(self) -> bytes:
        return self._loop.call(self._file.bytes)

    def text(self) -> str:
        return self._loop.call(self._file.text)


class Job(JobFields):
    """`paperclip_worker.Job` with methods that block. Each raises `JobStopped` once the job has to stop."""

    def __init__(self, job: _job.Job, loop: LoopThread) -> None:
        super().__init__(job._request, job.signal)
        self.files = [JobFile(file, loop) for file in job.files]
        self._job = job
        self._loop = loop

    def text(self, text: str) -> None:
        self._loop.call(lambda: self._job.text(text))

    def reasoning(self, text: str) -> None:
        self._loop.call(lambda: self._job.reasoning(text))

    def item(self, type: str, data: Any, *, id: str | None = None, append: bool = False) -> None:
        self._loop.call(lambda: self._job.item(type, data, id=id, append=append))

    def progress(self, percent: float, message: str | None = None) -> None:
        self._loop.call(lambda: self._job.progress(percent, message))

    def file(self, name: str, type: str, content: bytes | str) -> None:
        self._loop.call(lambda: self._job.file(name, type, content))

    def pipe(self, stream: Iterable[str]) -> None:
        for piece in stream:
            self.text(_job.checked_text(piece))

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        result: Result = self._loop.call_with(lambda call_back: self._job.step(name, lambda: call_back(work)))
        return result

    def ask(self, id: str, data: Any = None, *, timeout_ms: int | None = None, default: Any = None) -> Any:
        return self._loop.call(lambda: self._job.ask(id, data, timeout_ms=timeout_ms, default=default))

    def detach(self) -> str:
        return self._job.detach()


def run_job(
    ticket: str, handler: Callable[[Job], Any], *, lease_ms: int | None = None, pause_after_ms: int | None = None
) -> None:
    """`paperclip_worker.run_job` for a plain function, which runs on the caller's thread."""
    with closing(LoopThread()) as loop:

        async def run(call_back: CallBack) -> None:
            async def handle(job: _job.Job) -> Any:
                return await call_back(lambda: handler(Job(job, loop)))

            await _execute.run_job(ticket, handle, lease_ms=lease_ms, pause_after_ms=pause_after_ms)

        loop.call_with(run)
