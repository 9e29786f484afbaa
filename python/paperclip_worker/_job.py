import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator
from contextlib import aclosing
from typing import Any, TypeVar

from ._checkpoints import Checkpoints
from ._lines import Line, file_lines, to_json, without_none
from ._request import JobFields
from ._run import Run

Result = TypeVar("Result")


class JobFile:
    """An attachment of the request. Its content is fetched each time that it is read."""

    def __init__(self, run: Run, index: int, description: dict[str, Any]) -> None:
        self.name: str = description["name"]
        self.type: str = description["mime_type"]
        self.size: int = description["size"]
        self._run = run
        self._index = index

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._run.raise_if_over()
        async with aclosing(self._run.api.download(f"attachments/{self._index}")) as pieces:
            async for piece in pieces:
                yield piece

    async def bytes(self) -> bytes:
        return b"".join([piece async for piece in self.stream()])

    async def text(self) -> str:
        """Its content as UTF-8, without a byte order mark."""
        return (await self.bytes()).decode("utf-8-sig", errors="replace")


class Room:
    """Waits for room for more output. Unlike a coroutine, it need not be awaited."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __await__(self) -> Generator[Any, None, None]:
        return self._run.has_room().__await__()


class Job(JobFields):
    """A job as its code sees it. Awaiting output is optional, and holds the job up while the server is behind."""

    def __init__(self, run: Run, request: dict[str, Any], checkpoints: Checkpoints) -> None:
        super().__init__(request, run.signal)
        self.files = [JobFile(run, index, file) for index, file in enumerate(request.get("file_attachments") or [])]
        self._run = run
        self._checkpoints = checkpoints
        self._is_detached = False

    def text(self, text: str) -> Awaitable[None]:
        return self._output([{"text": text}])

    def reasoning(self, text: str) -> Awaitable[None]:
        return self._output([{"reasoning": text}])

    def item(self, type: str, data: Any, *, id: str | None = None, append: bool = False) -> Awaitable[None]:
        """A table, a chart or another item. One with an earlier item's `id` replaces it, or with `append` grows it."""
        return self._output([{"type": type, "data": data, **without_none(id=id, append=append or None)}])

    def progress(self, percent: float, message: str | None = None) -> Awaitable[None]:
        return self._output([without_none(progress=percent, message=message)])

    def file(self, name: str, type: str, content: bytes | str) -> Awaitable[None]:
        return self._output(file_lines(name, type, content))

    async def pipe(self, stream: AsyncIterable[str]) -> None:
        """Writes each string of a stream as text."""
        async for piece in stream:
            await self.text(checked_text(piece))

    async def step(self, name: str, work: Callable[[], Awaitable[Result]]) -> Result:
        """Runs `work` and stores its JSON result as a checkpoint. A later run gets that result without running it."""

        async def outcome() -> Any:
            returned = work()
            return await returned if inspect.isawaitable(returned) else returned

        result: Result = await self._attached().step(name, outcome)
        return result

    async def ask(self, id: str, data: Any = None, *, timeout_ms: int | None = None, default: Any = None) -> Any:
        """Asks the user. This run ends here, and a later one gets the answer, or `default` if none came in time."""
        return await self._attached().ask(id, data, timeout_ms, default)

    def detach(self) -> str:
        """A ticket for your own queue, where `run_job` carries on. Put it on the queue, and then return."""
        self._is_detached = True
        api, replaying = self._run.api, self._checkpoints.replaying
        return to_json({"url": api.url, "token": api.token, "after": self._run.claim_id, "replaying": replaying})

    def _attached(self) -> Checkpoints:
        if self._is_detached:
            raise RuntimeError("After job.detach(), steps and questions belong in run_job.")
        return self._checkpoints

    def _output(self, lines: list[Line]) -> Room:
        self._checkpoints.output(lines)
        return Room(self._run)

    def _last_lines(self, result: Any) -> list[Line]:
        if self._is_detached:
            return [{"detach": True}]
        return [*self._checkpoints.unwritten_output(), without_none(done=True, result=result)]


def checked_text(piece: object) -> str:
    if not isinstance(piece, str):
        raise TypeError(f"job.pipe() takes a stream of strings, not of {type(piece).__name__}.")
    return piece
