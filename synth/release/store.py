"""One table's releases, and the pointer to the live one.

Each change is a series of single steps. After any of them, readers see whole releases only, and
whoever next takes the lock clears what was left.
"""

import datetime as dt
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from synth.errors import InputError, SynthError
from synth.release.manifest import RELEASE_ID, Manifest, Pointer
from synth.spec.base import suggestion
from synth.storage.location import UNFINISHED, Location
from synth.storage.lock import locked


class ReleaseFolder:
    """`OUT/NAME`. Anyone may read it; make changes inside `changing()`."""

    def __init__(self, out: str | Path, name: str) -> None:
        self.location = Location(out) / name
        self._check_lock: Callable[[], None] = lambda: None

    def pointer(self) -> Pointer | None:
        return Pointer.read(self.location / "latest.json")

    def releases(self) -> list[Manifest]:
        """In the order in which they were published."""
        found = (Manifest.read(folder / "manifest.json") for folder in self._release_folders())
        return sorted(filter(None, found), key=lambda release: release.created_at)

    def live(self) -> Manifest | None:
        if not (pointer := self.pointer()):
            return None
        return Manifest.read(self.location / pointer.release_id / "manifest.json")

    def data(self, release: Manifest) -> Location:
        return self.location / release.release_id / "data"

    @contextmanager
    def changing(self) -> Iterator[None]:
        with locked(self.location / ".lock") as self._check_lock:
            self._clear_leftovers()
            yield

    def add(self, release: Manifest, data: Location, card: str) -> None:
        """Copy from `data` the files that `release` lists, and check the copies' digests."""
        final = self.location / release.release_id
        # A local folder can be renamed in one step, so even a glob never meets half a release.
        draft = self.location / f".{release.release_id}{UNFINISHED}" if final.is_local else final
        try:
            for file in release.files:
                (data / Path(file.path).name).copy_to(draft / file.path)
                if (draft / file.path).sha256() != file.sha256:
                    raise SynthError(f"{file.path} changed after it was scored. Run again.")
            (draft / "card.html").write(card)
            self._check_lock()
            release.write(draft / "manifest.json")
        except Exception:
            (draft / "manifest.json").remove()  # It may have landed, with only the reply lost.
            draft.remove()
            raise
        if final.is_local:
            Path(draft.path).rename(final.path)

    def admits(self, release: Manifest, as_of: dt.date) -> bool:
        """Whether it may go live: not if it was rolled back, or a later date's release is live."""
        if not (pointer := self.pointer()) or not self.live():
            return True
        return as_of >= pointer.as_of and release.release_id not in pointer.rolled_back

    def offer(self, release: Manifest, as_of: dt.date) -> None:
        if self.admits(release, as_of):
            left = pointer.rolled_back if (pointer := self.pointer()) else []
            self._point(Pointer(release_id=release.release_id, as_of=as_of, rolled_back=left))

    def rollback_target(self, release_id: str | None) -> Manifest:
        """The release of that id, or else the last good one before the live one."""
        releases = {release.release_id: release for release in self.releases()}
        if release_id:
            if release_id not in releases:
                hint = suggestion(release_id, releases)
                raise InputError(f"{self.location} has no release {release_id!r}; {hint}")
            return releases[release_id]
        pointer, live = self.pointer(), self.live()
        earlier = [
            release
            for release in releases.values()
            if pointer and release.release_id not in pointer.rolled_back
            if live is None or _age(release) < _age(live)
        ]
        if not earlier:
            raise InputError(f"{self.location} has no earlier release. See `synth history`.")
        return max(earlier, key=_age)

    def roll_back(self, target: Manifest) -> None:
        pointer = self.pointer()
        left = {r.release_id for r in self.releases() if _age(r) > _age(target)}
        left |= {pointer.release_id, *pointer.rolled_back} if pointer else set()
        rolled_back = sorted(left - {target.release_id})
        self._point(
            Pointer(release_id=target.release_id, as_of=target.as_of, rolled_back=rolled_back)
        )

    def retain(self, count: int) -> None:
        """Delete all but the last `count` releases and the live one."""
        live = self.live()
        for release in self.releases()[:-count]:
            if release != live:
                folder = self.location / release.release_id
                (folder / "manifest.json").remove()
                folder.remove()

    def _point(self, pointer: Pointer) -> None:
        self._check_lock()
        pointer.write(self.location / "latest.json")
        self._link(pointer)

    def _link(self, pointer: Pointer) -> None:
        latest = Path(self.location.path, "latest")
        if self.location.is_local and latest.resolve().name != pointer.release_id:
            draft = latest.with_name(f".latest{UNFINISHED}")
            draft.symlink_to(pointer.release_id, target_is_directory=True)
            draft.replace(latest)

    def _clear_leftovers(self) -> None:
        for child in self.location.children():
            if child.name.endswith(UNFINISHED):
                child.remove()
        for folder in self._release_folders():
            if not (folder / "manifest.json").exists():
                folder.remove()
        if pointer := self.pointer():
            self._link(pointer)

    def _release_folders(self) -> list[Location]:
        return [child for child in self.location.children() if re.match(RELEASE_ID, child.name)]


def _age(release: Manifest) -> tuple[dt.date, dt.datetime]:
    return release.as_of, release.created_at
