"""One holder at a time, on any storage, and never held for good by a process that was killed."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from synth.errors import SynthError
from synth.storage.location import Location

log = logging.getLogger(__name__)
LEASE_SECONDS = 60.0
_FREE = b"free"
_WAITING = "Waiting for another run, which holds %s."


@contextmanager
def locked(where: Location) -> Iterator[Callable[[], None]]:
    """Wait for the lock at `where`. Yields a check that raises if it has since been lost."""
    if where.is_local:
        Path(where.path).parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(where.path)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info(_WAITING, where)
            lock.acquire(poll_interval=0.2)
        try:
            yield lambda: None  # The kernel holds it for as long as the process lives.
        finally:
            lock.release()
        return
    lease = _Lease(where, LEASE_SECONDS)
    try:
        yield lease.check
    finally:
        lease.release()


class _Lease:
    """A lock on an object store: whoever created the highest-numbered object holds it.

    The holder keeps rewriting its object. One that has not changed for `seconds` on the waiter's
    own clock is abandoned, so the machines' clocks need not agree.
    """

    def __init__(self, folder: Location, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._own = self._take_turn()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)
        self._renewer.start()

    def check(self) -> None:
        if self._folder.children()[-1].name != self._own.name:
            raise SynthError(f"This run stalled, and another took over {self._folder}. Run again.")

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(Exception):  # If the store is away, the lease lapses by itself.
            self._own.files.pipe_file(self._own.path, _FREE)

    def _take_turn(self) -> Location:
        while True:
            own = self._folder / f"{self._wait_until_free() + 1:012}"
            try:
                own.files.pipe_file(own.path, uuid.uuid4().bytes, mode="create")
            except OSError:  # Stores word a lost race in different ways, so look who won.
                if all(turn.name < own.name for turn in self._folder.children()):
                    raise
                continue
            *earlier, last = self._folder.children()
            if last.name == own.name:
                for turn in earlier:
                    turn.remove()
                return own

    def _wait_until_free(self) -> int:
        seen, since = None, time.monotonic()
        while turns := self._folder.children():
            with suppress(FileNotFoundError):
                state = turns[-1].read()
                if state == _FREE or (state == seen and time.monotonic() - since > self._seconds):
                    return int(turns[-1].name)
                if seen is None:
                    log.info(_WAITING, self._folder)
                if state != seen:
                    seen, since = state, time.monotonic()
            time.sleep(self._seconds / 60)
        return 0

    def _renew(self) -> None:
        while not self._released.wait(self._seconds / 6):
            with suppress(Exception):  # The next renewal may get through; `check` is the judge.
                self._own.files.pipe_file(self._own.path, uuid.uuid4().bytes)
