"""One table's releases, and the pointer to the live one.

Each change is a series of single steps. After any of them, readers see whole releases only, and
whoever next takes the lock clears what was left.
"""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from synth.errors import InputError, SynthError
from synth.release.manifest import RELEASE_ID, DataFile, Manifest
from synth.release.pointer import Pointer, mend_link, point
from synth.spec.base import suggestion
from synth.spec.release import ReleaseSpec
from synth.storage.location import UNFINISHED, Location
from synth.storage.lock import locked

if TYPE_CHECKING:  # Listing releases should not wait for the scores' libraries.
    from synth.gate import Approved


class ReleaseFolder:
    """`OUT/NAME`. Anyone may read it; make changes inside `changing()`.

    Rows enter through `add` and `add_sample` alone, and each takes the gate's `Approved`.
    With the spec's `approval`, only a signed release enters or goes live. Where no spec says
    either way, that holds if the newest release is signed.
    """

    def __init__(self, out: str | Path, name: str, approval: bool | None = None) -> None:
        self.location, self._approval = Location(out) / name, approval
        self.check_lock: Callable[[], None] = lambda: None

    @classmethod
    def of(cls, spec: ReleaseSpec) -> Self:
        return cls(spec.out, spec.name, spec.approval if spec.says_approval else None)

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

    def damage(self, release: Manifest) -> list[str]:
        """Each way in which the stored files differ from the manifest. It reads every byte."""
        folder = self.location / release.release_id
        listed = {file.path: file for file in release.all_files}
        found = {path.removeprefix(f"{folder.path}/") for path in folder.files.find(folder.path)}
        missing = sorted({*listed, "card.html"} - found)
        changed = [p for p in listed if p in found and (folder / p).sha256() != listed[p].sha256]
        # Readers of the folder would take these for rows; they skip the hidden ones.
        added = sorted(
            filter(re.compile(r"(data|changes)(/[^._/][^/]*)+").fullmatch, found - {*listed})
        )
        return [
            *(f"{path} is missing" for path in missing),
            *(f"{path} has changed" for path in changed),
            *(f"{path} is not in the manifest" for path in added),
        ]

    def link_faults(self) -> list[str]:
        """Whether `latest`, on a disk, leads anywhere but where `latest.json` does."""
        pointer, latest = self.pointer(), Path(self.location.path, "latest")
        if pointer and self.location.is_local and latest.resolve().name != pointer.release_id:
            return ["latest is not a link to it"]
        return []

    def is_rolled_back(self, release: Manifest) -> bool:
        return (pointer := self.pointer()) is not None and release.release_id in pointer.rolled_back

    def needs_approval(self) -> bool:
        if self._approval is not None:
            return self._approval
        return any(newest.approval for newest in self.releases()[-1:])

    def check_signed(self, release: Manifest) -> None:
        if not release.approval and self.needs_approval():
            raise InputError(
                f"Nobody approved {release.release_id}, and this table now needs approval. To use "
                "it all the same, set `approval: false` in the spec. In a shell, name that spec."
            )

    def were_live(self) -> list[Manifest]:
        """The stored releases that are or have been live, the most recently so last."""
        if not (pointer := self.pointer()):
            return []
        releases = {release.release_id: release for release in self.releases()}
        before = pointer.live_before
        if before is None:
            before = _likely_live(list(releases.values()), pointer)
        ids = [*(one for one in before if one != pointer.release_id), pointer.release_id]
        return [releases[one] for one in ids if one in releases]

    @contextmanager
    def changing(self) -> Iterator[None]:
        with locked(self.location / ".lock") as self.check_lock:
            self._clear_leftovers()
            yield

    def add(self, approved: "Approved", release: Manifest, data: Location, card: str) -> None:
        """Copy the files that `release` lists, which must be the approved ones."""
        approved.check(release.all_files)
        self.check_signed(release)
        if approved.signed_by != (release.approval and release.approval.by):
            raise SynthError("The manifest does not name whoever approved these files.")
        with self._drafting(self.location / release.release_id) as draft:
            try:
                copy_files(release, data, draft)
                (draft / "card.html").write(card)
                self.check_lock()
                release.write(draft / "manifest.json")
            except Exception:
                (draft / "manifest.json").remove()  # It may have landed, with only the reply lost.
                raise

    def add_sample(
        self, approved: "Approved", name: str, files: Sequence[DataFile], data: Location
    ) -> Location:
        """Copy the approved `files` from `data`: a table as one file, or a database as a folder."""
        approved.check(files, is_sample=True)
        self.check_takes_samples()
        is_database = "/" in files[0].path
        final = self.location / "samples" / (name if is_database else f"{name}.parquet")
        with self._drafting(final) as draft:
            for file in files:
                _copy(data / file.path, draft / file.path if is_database else draft, file)
        return final

    def check_takes_samples(self) -> None:
        if self.needs_approval():
            raise InputError(
                "This table needs approval, and only a release can be approved. "
                "For more rows, make a release with a larger `rows`."
            )

    def admits(self, release: Manifest, as_of: dt.date) -> bool:
        """Whether it may go live: not if it was rolled back, or a later date's release is live."""
        if not (pointer := self.pointer()) or not self.live():
            return True
        return not pointer.is_later_than(as_of) and not self.is_rolled_back(release)

    def offer(self, release: Manifest, as_of: dt.date) -> None:
        if self.admits(release, as_of):
            self._point(release, as_of, rolled_back=set())

    def rollback_target(self, release_id: str | None) -> Manifest:
        """The release of that id, or else the last good one before the live one."""
        target = self.named(release_id) if release_id else next(self._earlier(), None)
        if not target:
            raise InputError(f"{self.location} has no earlier release. See `synth history`.")
        if target not in self.were_live():
            raise InputError(f"{target.release_id} was never live. See `synth history`.")
        self.check_signed(target)
        if damage := self.damage(target):
            raise InputError(
                f"{target.release_id} is damaged: {damage[0]}. Name another from `synth history`."
            )
        return target

    def roll_back(self, target: Manifest) -> None:
        were_live = self.were_live()
        left = were_live[were_live.index(target) + 1 :]
        # A newer release whose run was killed before it went live must not go live by itself.
        left += [r for r in self.releases() if r not in were_live and _age(r) > _age(target)]
        self._point(target, target.as_of, rolled_back={release.release_id for release in left})

    def retain(self, count: int) -> list[Manifest]:
        """Delete all but the last `count` releases and the live one, and give those deleted. Unless
        `count` is 1, the last whole one that a rollback could go to stays too."""
        if not (older := self.releases()[:-count]):
            return []
        whole = (release for release in self._earlier() if not self.damage(release))
        kept = [self.live(), next(whole, None) if count > 1 else None]
        deleted = [release for release in older if release not in kept]
        for release in deleted:
            folder = self.location / release.release_id
            (folder / "manifest.json").remove()
            folder.remove()
        return deleted

    @contextmanager
    def _drafting(self, final: Location) -> Iterator[Location]:
        """A local folder can be renamed in one step, so even a glob never meets half of it."""
        draft = self.location / f".{final.name}{UNFINISHED}" if final.is_local else final
        try:
            yield draft
        except Exception:
            draft.remove()
            raise
        if final.is_local:
            Path(final.path).parent.mkdir(exist_ok=True)
            Path(draft.path).rename(final.path)

    def named(self, release_id: str) -> Manifest:
        releases = {release.release_id: release for release in self.releases()}
        if release_id not in releases:
            hint = suggestion(release_id, releases)
            raise InputError(f"{self.location} has no release {release_id!r}; {hint}")
        return releases[release_id]

    def _earlier(self) -> Iterator[Manifest]:
        """Those that were live before and were not rolled back, the most recent first."""
        pointer = self.pointer()
        spent = {pointer.release_id, *pointer.rolled_back} if pointer else set()
        return (r for r in reversed(self.were_live()) if r.release_id not in spent)

    def _point(self, release: Manifest, as_of: dt.date, rolled_back: set[str]) -> None:
        self.check_signed(release)
        earlier = old.rolled_back if (old := self.pointer()) else []
        pointer = Pointer(
            release_id=release.release_id,
            as_of=as_of,
            rolled_back=sorted({*earlier, *rolled_back} - {release.release_id}),
            live_before=[other.release_id for other in self.were_live() if other != release],
        )
        self.check_lock()
        point(self.location, pointer)

    def _clear_leftovers(self) -> None:
        for child in self.location.children():
            if child.name.endswith(UNFINISHED):
                child.remove()
        pointer = self.pointer()
        for folder in self._release_folders():
            # The live release's rows stay for its readers, even if its manifest is lost.
            is_live = pointer is not None and folder.name == pointer.release_id
            if not is_live and not (folder / "manifest.json").exists():
                folder.remove()
        if pointer and self.link_faults():
            mend_link(self.location, pointer)

    def _release_folders(self) -> list[Location]:
        return [child for child in self.location.children() if re.match(RELEASE_ID, child.name)]


def check_outside_stores(target: Location) -> None:
    """For a command that writes what no gate has seen."""
    if target.is_local:
        folders = [Location(folder) for folder in Path(target.path, "_").resolve().parents]
    else:
        parts = target.uri.split("/")
        folders = [Location("/".join(parts[:end])) for end in range(3, len(parts) + 1)]
    if store := next(filter(_holds_releases, folders), None):
        raise InputError(f"{store} takes only what the gate has passed. Write somewhere else.")


def _holds_releases(folder: Location) -> bool:
    with suppress(OSError, InputError):  # The file is unreadable, or another program's.
        return Pointer.read(folder / "latest.json") is not None
    return False


def copy_files(release: Manifest, data: Location, target: Location) -> None:
    """Its rows from `data`, and its changes from the folder `changes` beside that."""
    for file in release.files:
        _copy(data / file.path.removeprefix("data/"), target / file.path, file)
    for file in release.changes or []:
        _copy(data.parent / file.path, target / file.path, file)


def _copy(source: Location, target: Location, file: DataFile) -> None:
    """Checked before, since S3 shows a copy at once, and after, since it may have gone wrong."""
    if source.sha256() == file.sha256:
        source.copy_to(target)
        if target.sha256() == file.sha256:
            return
    raise SynthError(f"{file.path} changed after it was scored. Run again.")


def _age(release: Manifest) -> tuple[dt.date, dt.datetime]:
    return release.as_of, release.created_at


def _likely_live(releases: list[Manifest], pointer: Pointer) -> list[str]:
    """For a store that kept no record: each release that was no backfill when it was published."""
    ids, newest = [], dt.date.min
    for release in releases:
        if release.as_of >= newest:
            ids.append(release.release_id)
            newest = newest if release.release_id in pointer.rolled_back else release.as_of
    return ids
