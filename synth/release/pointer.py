"""Which release is live: `latest.json`, and on a disk also the link `latest`."""

import datetime as dt
import shutil
from pathlib import Path

from synth.errors import InputError
from synth.release.manifest import Document, Manifest, ReleaseId
from synth.storage.location import UNFINISHED, Location


class Pointer(Document):
    release_id: ReleaseId
    as_of: dt.date
    """The newest date that the live release stands for. An older one does not move the pointer."""
    rolled_back: list[ReleaseId] = []
    """Releases that only another rollback makes live again."""
    live_before: list[ReleaseId] | None = None
    """The other releases that were live, the most recent last. Older stores did not record it."""

    def is_later_than(self, as_of: dt.date) -> bool:
        """A day that has begun nowhere on earth was a mistake, and holds no release back."""
        return as_of < self.as_of <= dt.datetime.now(dt.timezone(dt.timedelta(hours=14))).date()


def point(folder: Location, pointer: Pointer) -> None:
    """Move the file and the link, or neither. All that needs room is made before either moves."""
    file = folder / "latest.json"
    if not folder.is_local:
        pointer.write(file)
        return
    old, link = Path(folder.path, f".pointer{UNFINISHED}"), _draft_link(folder, pointer)
    try:
        if file.exists():
            shutil.copyfile(file.path, old)
        pointer.write(file)
        try:
            link.replace(link.with_name("latest"))
        except OSError:
            old.replace(file.path) if old.exists() else file.remove()
            raise
    finally:
        old.unlink(missing_ok=True)
        link.unlink(missing_ok=True)


def mend_link(folder: Location, pointer: Pointer) -> None:
    """Make the link agree with the file, after a kill between the two or a copy of the store."""
    latest, link = Path(folder.path, "latest"), _draft_link(folder, pointer)
    copy = _set_aside(latest) if latest.is_dir() and not latest.is_symlink() else None
    link.replace(latest)
    if copy and copy.name.endswith(UNFINISHED):
        shutil.rmtree(copy)


def _draft_link(folder: Location, pointer: Pointer) -> Path:
    link = Path(folder.path, f".latest{UNFINISHED}")
    link.symlink_to(pointer.release_id, target_is_directory=True)
    return link


def _set_aside(latest: Path) -> Path:
    """A copy that followed the link made `latest` a folder. It may be a release's only copy."""
    if not (release := Manifest.read(Location(latest / "manifest.json"))):
        raise InputError(f"{latest} is a folder that holds no release. Move it away.")
    own = latest.with_name(release.release_id)
    return latest.rename(latest.with_name(f".copy{UNFINISHED}") if own.exists() else own)
