"""The twin of script.ts in the blocking form. The ASGI app only hands each job to a thread, as it would to a queue."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from threading import Thread
from typing import Any

from shared import KEY, NO_ANSWER, PAUSE_AFTER_MS, Script, perform_plain, visit

import paperclip_worker
from paperclip_worker.sync import Job, JobFile, run_job


def play(job: Job, script: Script) -> list[Any]:
    given = [perform(job, instruction) for instruction in script]
    return [value for value in given if value is not None]


def perform(job: Job, instruction: list[Any]) -> Any:
    match instruction:
        case ["text" | "reasoning" | "progress" | "pipe" as method, *arguments]:
            getattr(job, method)(*arguments)
        case ["item", type, data, *options]:
            job.item(type, data, **dict(*options))
        case ["file", name, type, content, repeats]:
            job.file(name, type, content.encode() * repeats)
        case ["step", name, script]:
            return job.step(name, lambda: play(job, script))
        case ["ask", id, *rest]:
            answer = job.ask(id, *rest[:1], timeout_ms=rest[1] if rest[1:] else None, default=NO_ANSWER)
            return answer if answer is NO_ANSWER else [answer]
        case ["give files"]:
            return [describe(file) for file in job.files]
        case ["together", *scripts]:
            with ThreadPoolExecutor() as pool:
                return list(pool.map(lambda script: play(job, script), scripts))
        case ["catch", script]:
            try:
                return play(job, script)
            except Exception as error:
                return f"caught {error}"
        case ["at first visit", label, script]:
            if visit(job, label) == 1:
                play(job, script)
        case ["wait for stop"]:
            visit(job, "waiting")
            job.signal.wait()
            visit(job, f"stopped: {job.signal.reason and job.signal.reason.kind}")
        case ["detach", script]:
            ticket = job.detach()
            deliver(ticket, script)
            deliver(ticket, script)
        case _:
            return perform_plain(job, instruction)
    return None


def describe(file: JobFile) -> dict[str, Any]:
    digest = hashlib.sha256()
    for piece in file.stream():
        digest.update(piece)
    content = {"sha256": digest.hexdigest(), "length": len(file.bytes()), "start": file.text()[:5]}
    return {"name": file.name, "type": file.type, "size": file.size, **content}


def deliver(ticket: str, script: Script) -> None:
    Thread(target=lambda: run_job(ticket, lambda job: play(job, script), pause_after_ms=PAUSE_AFTER_MS)).start()


async def hand_over(job: paperclip_worker.Job) -> None:
    deliver(job.detach(), job.input["script"])


app = paperclip_worker.create_worker({"script": hand_over}, key=KEY)
