"""The job: a report on one column of a CSV file. Run it with `uvicorn report:app`."""

import asyncio
import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from csv_column import Column, LeftOut, Question, Unreadable, mean_of, read_column
from paperclip_worker import Job, JobError, JobFile, create_worker

MAX_MEGABYTES = 100
SLICES = 20
SHOWN_RANGES = 10
# Stands in for a slow model, so that there is time to watch, reload and go offline.
PAUSE_SECONDS = float(os.environ.get("WORKER_PAUSE_SECONDS", "0.5"))


async def report(job: Job) -> dict[str, float]:
    try:
        if not job.files:
            raise Unreadable("Attach a CSV file.")
        column = await read_and_ask(job, job.files[0])
    except Unreadable as error:
        raise JobError(str(error), reason="UNREADABLE_FILE", suggestion="Choose a file again.") from None

    values = column.values
    job.item("column", {"name": column.name, "unit": column.unit, "min": min(values), "max": max(values)})
    write_left_out(job, column.left_out)
    size = math.ceil(len(values) / SLICES)
    for start in range(0, len(values), size):
        # After a restart of the worker or a retry, the job goes on from the first slice that is missing.
        await job.step(f"slice {start}", partial(write_slice, job, column, slice(start, start + size)))
    return {"count": len(values), "mean": mean_of(values)}


async def read_and_ask(job: Job, file: JobFile) -> Column:
    if file.size > MAX_MEGABYTES * 1_000_000:
        raise Unreadable(f"The file is over the limit of {MAX_MEGABYTES} MB.")
    job.progress(0, "Reading the file")
    data = await file.bytes()
    answers: dict[str, object] = {}
    column: Column | None = None

    async def next_question() -> dict[str, Any] | None:
        nonlocal column
        try:
            # In a thread, so that the heartbeats go on.
            column = await asyncio.to_thread(read_column, data, answers)
        except Question as question:
            return {"id": question.id, "text": question.text, "options": question.options}
        return None

    # A run ends at `ask`. After the answer the job runs from its top, where earlier steps and questions return at once.
    while question := await job.step("read", next_question):
        answers[question["id"]] = await job.ask(question["id"], question)
    # The column is too large to store in a step, so a later run reads it again.
    return column or await asyncio.to_thread(read_column, data, answers)


def write_left_out(job: Job, left_out: LeftOut) -> None:
    lines = {reason: left_out.ranges(reason) for reason in left_out.lines}
    summary = [
        {"reason": reason, "count": len(left_out.lines[reason]), "lines": shortened(ranges)}
        for reason, ranges in lines.items()
    ]
    job.item("left-out", summary)
    if any(len(ranges) > SHOWN_RANGES for ranges in lines.values()):
        text = "\n\n".join(f"{reason}\n{', '.join(ranges)}" for reason, ranges in lines.items())
        job.file("left-out-lines.txt", "text/plain", text)


def shortened(ranges: Sequence[str]) -> str:
    return ", ".join(ranges[:SHOWN_RANGES]) + (" and more" if len(ranges) > SHOWN_RANGES else "")


async def write_slice(job: Job, column: Column, part: slice) -> None:
    values, lines = column.values[part], column.lines[part]
    label = f"{lines[0]:,}\N{EN DASH}{lines[-1]:,}" if len(lines) > 1 else f"{lines[0]:,}"
    job.progress(100 * part.start // len(column.values), f"Working on lines {label}")
    await asyncio.sleep(PAUSE_SECONDS)
    row = {"lines": label, "min": min(values), "mean": mean_of(values), "max": max(values)}
    # With an id and `append`, this grows the item that the page already shows.
    job.item("slices", [row], id="slices", append=True)


app = create_worker({"csv-report": report}, key=os.environ.get("PAPERCLIP_UPSTREAM_KEY"))
