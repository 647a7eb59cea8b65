"""A file or a folder, on a local disk or behind an fsspec URI."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import fsspec

from synth.errors import InputError

UNFINISHED = ".unfinished"
_COLONS = "\0"


class Location:
    """Names are always taken literally: `*`, `[` and `::` mean nothing special."""

    def __init__(self, where: "str | Path | Location") -> None:
        self.uri = str(where).removeprefix("file://")
        self.is_local = "://" not in self.uri
        if self.is_local:
            self.files = fsspec.filesystem("file")
            self.uri = self.path = str(Path(self.uri).expanduser().absolute())
            return
        try:
            # Other processes write here too, so a remembered listing would be wrong.
            self.files, path = fsspec.url_to_fs(_unchained(self.uri), use_listings_cache=False)
            self.path = path.replace(_COLONS, "::")
        except (ImportError, ValueError):
            raise InputError(
                f"No driver is installed for {self.uri.partition('://')[0]}:// locations. "
                "For S3, install s3fs; for others, their fsspec package."
            ) from None

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.uri.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.uri.rpartition("/")[0])

    def exists(self) -> bool:
        return self.files.exists(self.path)

    def children(self) -> list["Location"]:
        """What this folder holds, by name; nothing if there is no such folder."""
        try:
            paths = {path.rstrip("/") for path in self.files.ls(self.path, detail=False)}
        except FileNotFoundError:
            return []
        return [self / path.rpartition("/")[2] for path in sorted(paths - {self.path})]

    def open(self) -> IO[bytes]:
        return self.files.open(self.path, "rb")

    def read(self) -> bytes:
        return self.files.cat_file(self.path)

    def sha256(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        """A file that replaces this one in one step when the block ends, or not at all."""
        if not self.is_local:
            upload = self.files.open(self.path, "wb", autocommit=False)
            try:
                with upload:
                    yield upload
            except BaseException:
                upload.discard()
                raise
            upload.commit()
            return
        path = Path(self.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def write(self, content: str) -> None:
        with self.writer() as file:
            file.write(content.encode())

    def copy_to(self, target: "Location") -> None:
        with self.open() as source, target.writer() as copy:
            shutil.copyfileobj(source, copy, 1 << 20)

    def remove_unfinished(self) -> None:
        """Delete the files below it that a killed process was writing."""
        for path in self.files.find(self.path):
            if path.endswith(UNFINISHED):
                self.files.rm_file(path)

    def remove(self) -> None:
        """Delete this file, link or whole folder, if it is there."""
        if not self.is_local:
            for path in self.files.find(self.path):
                self.files.rm_file(path)
        elif Path(self.path).is_dir() and not Path(self.path).is_symlink():
            shutil.rmtree(self.path)
        else:
            Path(self.path).unlink(missing_ok=True)


def _unchained(uri: str) -> str:
    """fsspec reads `::` as a chain of file systems, so the ones in a path are hidden from it."""
    schemes, mark, path = uri.rpartition("://")
    return schemes + mark + path.replace("::", _COLONS)
