import asyncio
import json
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from ._api import Refused
from ._checkpoints import Checkpoints
from ._errors import JobError, logger
from ._job import Job
from ._lines import error_line
from ._run import Run

# A job's code, whose result becomes `state.result`.
Handler = Callable[[Job], Awaitable[Any]]


async def run_job(
    ticket: str, handler: Handler, *, lease_ms: int | None = None, pause_after_ms: int | None = None
) -> None:
    """Carries on with a job that `job.detach()` has handed to your queue, and returns when this run of it is over.

    A job's failure goes to its user, and is not raised. A ticket that is used or out of date runs nothing.
    """
    url, token, after, replaying = parse_ticket(ticket)
    run = Run(url, token)
    try:
        entries = await run.claim(after, lease_ms)
        request = json.loads(await run.api.send("request"))
        await execute(run, request, Checkpoints(run, entries, replaying, pause_time(pause_after_ms)), handler)
    except Refused as refusal:
        if not refusal.is_routine:
            raise RuntimeError(f"The server refused the ticket. {refusal}") from None
    finally:
        await run.close()


def parse_ticket(text: str) -> tuple[str, str, str, bool]:
    with suppress(ValueError, TypeError, KeyError):
        ticket = json.loads(text)
        return ticket["url"], ticket["token"], ticket["after"], ticket["replaying"]
    raise ValueError("run_job takes the string that job.detach() returned, unchanged.")


def pause_time(pause_after_ms: int | None) -> float:
    return math.inf if pause_after_ms is None else time.monotonic() + pause_after_ms / 1000


async def execute(run: Run, request: dict[str, Any], checkpoints: Checkpoints, handler: Handler) -> None:
    """Runs a job's code under a claimed run, and tells the server how it ended."""
    job = Job(run, request, checkpoints)

    async def work() -> None:
        run.raise_if_over()
        run.end(job._last_lines(await handler(job)))

    task = asyncio.create_task(work())
    run.on_stop = task.cancel
    try:
        await asyncio.wait([task])
    finally:
        task.cancel()
    error = asyncio.CancelledError() if task.cancelled() else task.exception()
    if error and not run.is_over:
        fail(run, job.id, error)
    await run.flush()


def fail(run: Run, job_id: str, error: BaseException) -> None:
    # A TaskGroup wraps what its tasks raise.
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if not isinstance(error, JobError):
        logger.error("The job %s failed.", job_id, exc_info=error)
    try:
        run.end([error_line(error)])
    except (TypeError, ValueError) as not_json:
        fail(run, job_id, not_json)
