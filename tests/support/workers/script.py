"""The twin of script.ts as an ASGI app."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from typing import Any

from shared import KEY, NO_ANSWER, PAUSE_AFTER_MS, Script, perform_plain, visit

from paperclip_worker import Job, JobFile, create_worker, run_job

deliveries: list[asyncio.Task[None]] = []


async def play(job: Job, script: Script) -> list[Any]:
    given = [await perform(job, instruction) for instruction in script]
    return [value for value in given if value is not None]


async def stream_of(pieces: list[Any]) -> AsyncIterator[str]:
    for piece in pieces:
        yield piece


async def perform(job: Job, instruction: list[Any]) -> Any:
    match instruction:
        case ["text" | "reasoning" as kind, text]:
            getattr(job, kind)(text)
        case ["item", type, data, *options]:
            await job.item(type, data, **dict(*options))
        case ["progress", *arguments]:
            await job.progress(*arguments)
        case ["file", name, type, content, repeats]:
            await job.file(name, type, content.encode() * repeats)
        case ["pipe", pieces]:
            await job.pipe(stream_of(pieces))
        case ["step", name, script]:
            return await job.step(name, lambda: play(job, script))
        case ["ask", id, *rest]:
            answer = await job.ask(id, *rest[:1], timeout_ms=rest[1] if rest[1:] else None, default=NO_ANSWER)
            return answer if answer is NO_ANSWER else [answer]
        case ["give files"]:
            return [await describe(file) for file in job.files]
        case ["together", *scripts]:
            return await asyncio.gather(*(play(job, script) for script in scripts))
        case ["catch", script]:
            try:
                return await play(job, script)
            except Exception as error:
                return f"caught {error}"
        case ["at first visit", label, script]:
            if await asyncio.to_thread(visit, job, label) == 1:
                await play(job, script)
        case ["wait for stop"]:
            try:
                await asyncio.to_thread(visit, job, "waiting")
                await asyncio.Future()
            finally:
                await asyncio.to_thread(visit, job, f"stopped: {job.signal.reason and job.signal.reason.kind}")
        case ["detach", script]:
            ticket = job.detach()
            deliveries.extend(asyncio.create_task(run_job(ticket, lambda job: play(job, script))) for _ in range(2))
        case _:
            return await asyncio.to_thread(perform_plain, job, instruction)
    return None


async def describe(file: JobFile) -> dict[str, Any]:
    digest = hashlib.sha256()
    async for piece in file.stream():
        digest.update(piece)
    content = {"sha256": digest.hexdigest(), "length": len(await file.bytes()), "start": (await file.text())[:5]}
    return {"name": file.name, "type": file.type, "size": file.size, **content}


app = create_worker({"script": lambda job: play(job, job.input["script"])}, key=KEY, pause_after_ms=PAUSE_AFTER_MS)
