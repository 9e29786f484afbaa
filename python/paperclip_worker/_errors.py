import logging
import threading
from typing import Any, Literal

logger = logging.getLogger("paperclip_worker")

StopKind = Literal["cancelled", "timeout", "lost"]


class JobError(Exception):
    """An error for the user to see. Its message, `reason`, `suggestion` and `details` reach `state.error`."""

    def __init__(
        self, message: str, *, reason: str | None = None, suggestion: str | None = None, details: Any = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.suggestion = suggestion
        self.details = details

    def fields(self) -> dict[str, Any]:
        fields = {"message": str(self), "reason": self.reason, "suggestion": self.suggestion, "details": self.details}
        return {name: value for name, value in fields.items() if value is not None}


class JobStopped(BaseException):
    """This run of the job has to stop. Like a cancelled task's exception, it passes through `except Exception`.

    The kind `lost` means that this process may no longer write, usually because a later run has the job.
    """

    def __init__(self, kind: StopKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Signal:
    """Tells any thread whether the job has to stop, and why."""

    def __init__(self) -> None:
        self.reason: JobStopped | None = None
        self._event = threading.Event()

    @property
    def aborted(self) -> bool:
        return self.reason is not None

    def wait(self, timeout: float | None = None) -> bool:
        """Blocks until the job has to stop or `timeout` seconds have passed, and returns `aborted`."""
        return self._event.wait(timeout)

    def abort(self, reason: JobStopped) -> None:
        self.reason = reason
        self._event.set()
