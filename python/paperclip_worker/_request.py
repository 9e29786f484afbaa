from typing import Any, Literal, TypedDict

from ._errors import Signal


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class JobFields:
    """What the async and the blocking job both know of their request."""

    def __init__(self, request: dict[str, Any], signal: Signal) -> None:
        # The clip's id. It is the same in every run and every retry.
        self.id: str = request["clip_id"]
        self.model: str = request["model"]
        # The `sub` of the user's token, or None on a server without logins.
        self.user: str | None = request.get("user")
        # It comes from the browser, so check it as you would any request's body.
        self.input: Any = request.get("input")
        self.messages: list[Message] = request.get("messages") or []
        self.options: dict[str, Any] = request.get("options") or {}
        self.meta: Any = request.get("meta")
        self.signal = signal
        self._request = request
