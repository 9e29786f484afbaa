"""Write Paperclip jobs that outlive a deploy, and can ask their user. `paperclip_worker.sync` has the blocking form."""

from ._asgi import create_worker
from ._checkpoints import StepError
from ._errors import JobError, JobStopped, Signal
from ._execute import run_job
from ._job import Job, JobFile
from ._request import Message

__all__ = ["Job", "JobError", "JobFile", "JobStopped", "Message", "Signal", "StepError", "create_worker", "run_job"]
