"""The endpoint that the Paperclip server sends jobs to. It only puts each one on the queue."""

import asyncio
import os

from celery_tasks import count

from paperclip_worker import Job, create_worker


async def lines(job: Job) -> None:
    await asyncio.to_thread(count.delay, job.detach())


app = create_worker({"lines": lines}, key=os.environ["PAPERCLIP_UPSTREAM_KEY"])
