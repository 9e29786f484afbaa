"""A Celery task that counts the lines of each attachment. Kill its worker, and another goes on from the last file."""

import os
from functools import partial

from celery import Celery

from paperclip_worker.sync import Job, JobFile, run_job

celery = Celery(broker=os.environ["REDIS_URL"])


def count_lines(job: Job, file: JobFile) -> int:
    job.text(f"{file.name} has ")
    lines = sum(piece.count(b"\n") for piece in file.stream())
    job.text(f"{lines} lines. ")
    return lines


def count_all(job: Job) -> dict[str, int]:
    return {"lines": sum(job.step(file.name, partial(count_lines, job, file)) for file in job.files)}


# With these two, a ticket outlives a worker that dies before it has claimed the job.
@celery.task(acks_late=True, reject_on_worker_lost=True)
def count(ticket: str) -> None:
    run_job(ticket, count_all)
