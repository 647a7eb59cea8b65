"""What a failure may say, and whether it is worth another try.

Prefect stores an exception's text, and a library's message can quote a real cell.
"""

import errno
import logging
import os
import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from prefect_synth.tasks.runtime.wording import reword
from synth.errors import OutageError, SynthError

# Matched by name, so that no optional driver has to be imported.
_OUTAGES = {"ConnectionError", "TimeoutError", "Timeout", "TransportError", "HTTPClientError"}
_OUTAGES |= {"ClientConnectionError", "ClientPayloadError", "RetryError", "OperationalError"}
_OUTAGE_NUMBERS = {errno.EBUSY, errno.EIO, errno.ENETUNREACH, errno.EHOSTUNREACH}
_MAX_LISTED = 20
_DISK_FULL = "The disk is full, and the last release is still live. Free some space and run again."


@contextmanager
def plain_failures(doing: str) -> Iterator[None]:
    """Turn whatever goes wrong into a SynthError that holds no data."""
    try:
        yield
    except SynthError as error:
        reword(error)
        raise
    except Exception as error:
        if os.environ.get("SYNTH_DEBUG"):
            raise
        raise _explained(error, doing) from None


def _explained(error: Exception, doing: str) -> SynthError:
    causes = list(_causes(error))
    if any(_is_disk_full(cause) for cause in causes):
        return SynthError(f"Could not {doing}. {_DISK_FULL}")
    is_mlflow = type(error).__module__.startswith("mlflow")
    if any(_is_outage(cause) for cause in causes):
        what = "MLflow" if is_mlflow else "A server or a store"
        return OutageError(f"Could not {doing}. {what} is unreachable; run again once it is back.")
    if is_mlflow:  # It is never given a cell, so it cannot quote one.
        return SynthError(f"Could not {doing}. MLflow says: {str(error).splitlines()[0][:300]}")
    if isinstance(error, PermissionError):
        return SynthError(f"Could not {doing}: permission denied. Check access to the storage.")
    if isinstance(error, OSError) and error.errno:
        return SynthError(f"Could not {doing}: {os.strerror(error.errno)}. Check the storage.")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return SynthError(
        f"Could not {doing}: {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}. "
        "Its text may quote real data; set SYNTH_DEBUG=1 to have it shown and stored."
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _is_disk_full(error: BaseException) -> bool:
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return full or bool(re.search("No space left on device|disk is full", str(error)))


def _is_outage(error: BaseException) -> bool:
    return (
        any(kind.__name__ in _OUTAGES for kind in type(error).__mro__)
        or getattr(error, "errno", None) in _OUTAGE_NUMBERS
        or _is_server_fault(getattr(error, "response", None))
    )


def _is_server_fault(response: object) -> bool:
    if isinstance(response, dict):  # S3 asks its clients to try again after any 5xx.
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
    return getattr(response, "status_code", 0) in (502, 503, 504)


def listed(heading: str, items: Sequence[str], remedy: str) -> str:
    more = [f"and {len(items) - _MAX_LISTED} more"] if len(items) > _MAX_LISTED else []
    return "\n  ".join([f"{heading}:", *items[:_MAX_LISTED], *more]) + f"\n{remedy}"


def drop_expected_tracebacks() -> None:
    """Prefect logs a failure once the work has returned, so this filter has to stay in place."""
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Of Prefect's several tracebacks of a SynthError, keep its message, once. A run that ends
    itself as Cancelled has said why."""
    error = record.exc_info[1] if record.exc_info else None
    if type(error).__name__ == "CancelledRun":  # By name, since Prefect is slow to import.
        return False
    if not isinstance(error, SynthError):
        return True
    record.msg, record.args, record.exc_info = str(error), None, None
    is_first, error.__dict__["was_logged"] = "was_logged" not in vars(error), True
    return is_first
