import asyncio
import json
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from ._errors import JobError, JobStopped
from ._lines import Line, to_json, without_none
from ._run import Run

Key = tuple[str, str]


class StepError(Exception):
    """What a later run gets in place of the exception of a step whose job caught it and went on."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        # The name of the exception's class.
        self.name = name


class Checkpoints:
    """Steps and questions, and how a later run finds its place. See docs/reference/worker-protocol.md."""

    def __init__(self, run: Run, entries: list[dict[str, Any]], may_replay: bool, pause_at: float) -> None:
        self._run = run
        self._pause_at = pause_at
        self._stored: dict[Key, dict[str, Any]] = {key_of(entry): entry for entry in entries}
        self._last_key = key_of(entries[-1]) if entries else None
        # While it is true, the clip already has the output that the job's code makes.
        self.replaying = may_replay and bool(entries)
        # The keys that this run has met.
        self._met: set[Key] = set()
        self._repeats: Counter[str] = Counter()
        # They are stored only once the job has gone on to another checkpoint, so that a retry tries them again.
        self._failures: dict[str, dict[str, Any]] = {}
        # The output since the last replayed checkpoint.
        self._muted: list[Line] = []
        self._running = 0
        self._committing = asyncio.Lock()

    def output(self, lines: list[Line]) -> None:
        if self.replaying:
            self._run.raise_if_over()
            self._muted += lines
        else:
            self._run.write(lines)

    def unwritten_output(self) -> list[Line]:
        """A job that returns while it replays has been changed since its last run, so its last output is new."""
        return self._muted if self.replaying else []

    async def step(self, given_name: str, work: Callable[[], Awaitable[Any]]) -> Any:
        self._run.raise_if_over()
        name = self._unique_name(given_name)
        failure_name = f"{name}#failed"
        if ("step", name) in self._stored:
            return (await self._replay(("step", name))).get("result")
        if ("step", failure_name) in self._stored:
            raise restore_error(**(await self._replay(("step", failure_name)))["result"])

        self.replaying = False
        self._running += 1
        earlier_failures = list(self._failures)
        try:
            # Through JSON, so that this run gets what a later one will.
            result = json.loads(to_json(await work()))
            # Steps that end together are stored in turn, each after the code that awaited the one before has run.
            await self._committing.acquire()
        except BaseException as error:
            self._failures[failure_name] = stored_error(error)
            raise
        finally:
            self._running -= 1

        try:
            failures = self._take_failures(earlier_failures)
            concurrent = self._running > 0 or bool(self._failures)
            await self._run.store([*failures, {"step": name, "result": result, "concurrent": concurrent}])
        finally:
            self._committing.release()
        if self._running == 0 and not self._failures and time.monotonic() >= self._pause_at:
            self._suspend([{"pause": True}])
        return result

    async def ask(self, id: str, data: Any, timeout_ms: int | None, default: Any) -> Any:
        self._run.raise_if_over()
        key = ("ask", id)
        if self._running > 0:
            raise RuntimeError(f'The job asked "{id}" while a step was running. Ask between steps.')
        if key in self._met:
            raise RuntimeError(f'The job asked "{id}" twice. Give each question an id of its own.')
        self._met.add(key)
        if key in self._stored:
            return (await self._replay(key)).get("value", default)
        failures = self._take_failures(list(self._failures))
        self._suspend([*failures, without_none(ask=id, data=data, timeout_ms=timeout_ms)])

    def _suspend(self, lines: list[Line]) -> NoReturn:
        self._run.end(lines)
        raise JobStopped("lost", "The job goes on in a later run.")

    def _unique_name(self, given_name: str) -> str:
        """Steps that share a name, such as two files' names, are told apart by their order."""
        while True:
            self._repeats[given_name] += 1
            count = self._repeats[given_name]
            name = given_name if count == 1 else f"{given_name}#{count}"
            if ("step", name) not in self._met:
                self._met.add(("step", name))
                return name

    async def _replay(self, key: Key) -> dict[str, Any]:
        self._muted = []
        if key == self._last_key and self.replaying:
            # What followed overlapping steps came before this checkpoint, so it has to run first.
            await asyncio.sleep(0)
            self.replaying = False
        return self._stored[key]

    def _take_failures(self, names: list[str]) -> list[Line]:
        pending = [name for name in names if name in self._failures]
        return [{"step": name, "result": self._failures.pop(name), "concurrent": True} for name in pending]


def key_of(entry: dict[str, Any]) -> Key:
    return ("step", entry["step"]) if "step" in entry else ("ask", entry["ask"])


def stored_error(error: BaseException) -> dict[str, Any]:
    if isinstance(error, JobError):
        return {"name": "JobError", **error.fields()}
    return {"name": type(error).__name__, "message": str(error)}


def restore_error(name: str, message: str, **options: Any) -> Exception:
    return JobError(message, **options) if name == "JobError" else StepError(name, message)
