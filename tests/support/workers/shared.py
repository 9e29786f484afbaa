"""What script.py and sync_script.py have in common."""

import json
import os
import time
import urllib.request
from typing import Any

from paperclip_worker import Job, JobError, sync

Script = list[list[Any]]

KEY = os.environ.get("PAPERCLIP_UPSTREAM_KEY")
PAUSE_AFTER_MS = int(os.environ["PAUSE_AFTER_MS"]) if "PAUSE_AFTER_MS" in os.environ else None
NO_ANSWER = "no answer"


def visit(job: Job | sync.Job, label: str) -> int:
    """Returns the number of visits to this label so far."""
    body = json.dumps({"label": label, "pid": os.getpid()}).encode()
    with urllib.request.urlopen(job.input["probe"], body) as response:
        return int(response.read())


def perform_plain(job: Job | sync.Job, instruction: list[Any]) -> Any:
    """The instructions that call none of the job's methods."""
    match instruction:
        case ["give", value]:
            return value
        case ["give what is not JSON"]:
            return object()
        case ["give request"]:
            return {name: getattr(job, name) for name in ("id", "model", "user", "messages", "options", "meta")}
        case ["visit", label]:
            visit(job, label)
        case ["sleep", ms]:
            time.sleep(ms / 1000)
        case ["fail", message, *options]:
            raise JobError(message, **dict(*options))
        case ["throw", message]:
            raise RuntimeError(message)
        case _:
            raise ValueError(f"There is no instruction {instruction}.")
    return None
