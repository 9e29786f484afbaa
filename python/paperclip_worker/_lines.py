import base64
import json
from typing import Any

from ._errors import JobError

Line = dict[str, Any]

# A multiple of three, so that each piece of a file is whole base64.
FILE_PIECE_BYTES = 48 * 1024


def to_json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def without_none(**fields: Any) -> Line:
    return {name: value for name, value in fields.items() if value is not None}


def file_lines(name: str, mime_type: str, content: bytes | str) -> list[Line]:
    data = content.encode() if isinstance(content, str) else content
    lines = []
    for start in range(0, max(len(data), 1), FILE_PIECE_BYTES):
        end = start + FILE_PIECE_BYTES
        piece = base64.b64encode(data[start:end]).decode()
        lines.append({"file": piece, "name": name, "mime_type": mime_type, "more": end < len(data)})
    return lines


def error_line(error: BaseException) -> Line:
    """The line that fails a job. Only a `JobError` is shown, since any other message may hold a secret."""
    fields = error.fields() if isinstance(error, JobError) else {"message": "The job failed."}
    return {"error": {"code": "CLIP_FAILED", **fields}}
