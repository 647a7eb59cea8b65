"""What a model is evaluated on: an oracle, one of the papers' tables, or a user's own."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from synth.benchmark.bif import read_bif
from synth.benchmark.mixtures import MIXTURES, Mixture
from synth.benchmark.networks import Network
from synth.benchmark.own_table import OwnTable
from synth.benchmark.protocols import PROTOCOLS
from synth.benchmark.published import PAPER_SETS
from synth.errors import InputError
from synth.metrics.scorecard import check_target
from synth.sources.opening import read_table
from synth.spec.base import suggestion
from synth.spec.reading import load_spec
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.storage.stored import Stored

Kind = Literal["mixture", "network", "paper", "own"]


class BenchmarkSet(Stored):
    """`digest` changes with the content. `spec` is there for a user's own table."""

    name: str
    kind: Kind
    location: str = ""
    digest: str = ""
    spec: Spec | None = None

    def oracle(self) -> Mixture | Network:
        return MIXTURES[self.name] if self.kind == "mixture" else read_bif(self.location)


def find_datasets(names: Sequence[str], data: str | None, target: str | None) -> list[BenchmarkSet]:
    """With no names: the three Gaussian sets, and each of the papers' other ten that `data` has."""
    if data is not None and not Location(data).exists():
        raise InputError(f"--data: there is no folder {data}.")
    files = _files_in(data)
    names = names or [name for name in PAPER_SETS if name in MIXTURES or name in files]
    datasets = [_find(name, files, target) for name in dict.fromkeys(names)]
    found = [dataset.name for dataset in datasets]
    if twice := [name for name in found if found.count(name) > 1]:
        raise InputError(f"Two tables are named {twice[0]!r}. Rename one, or name it in a spec.")
    if target is not None and not any(dataset.spec for dataset in datasets):
        raise InputError("--target is for a table of your own. Give its path in --tables.")
    return datasets


def _files_in(data: str | None) -> dict[str, Location]:
    if data is None:
        return {}
    files = (Location(data) / "networks").children() + Location(data).children()
    paths = {PurePosixPath(file.name): file for file in files}
    return {p.stem.lower(): file for p, file in paths.items() if p.suffix in (".parquet", ".bif")}


def _find(name: str, files: dict[str, Location], target: str | None) -> BenchmarkSet:
    """A known name stands for the papers' set, and a path for the user's own file."""
    known = name.lower()
    if known in MIXTURES:
        return BenchmarkSet(name=known, kind="mixture")
    file = files.get(known) or Location(name)
    if known not in files and not file.exists():
        if known in PAPER_SETS:
            raise InputError(
                f"{known} is not built in. Give --data a folder that holds {known}."
                + ("parquet." if known in PROTOCOLS else "bif.")
            )
        hint = suggestion(name, [*MIXTURES, *files])
        raise InputError(f"--tables: {name!r} is neither a file nor a data set; {hint}")
    if file.name.lower().endswith(".bif"):
        read_bif(str(file))
        name = file.name[: -len(".bif")]
        return BenchmarkSet(name=name, kind="network", location=str(file), digest=file.sha256())
    if known in PROTOCOLS and known in files:
        PROTOCOLS[known].split(known, read_table(str(file)), 0)
        return BenchmarkSet(name=known, kind="paper", location=str(file), digest=file.sha256())
    return _own(load_spec(str(file), target=target))


def _own(spec: Spec) -> BenchmarkSet:
    """The source is that of today's date, also for a cell that runs after midnight."""
    table = OwnTable(spec := spec.overridden(source=spec.source_on(spec.today())))
    if spec.target is not None:
        check_target(table.tables, spec.target, table.decisions)
    scoring = spec.model_dump_json(exclude={"source", "out"}, exclude_defaults=True)
    digest = hashlib.sha256(repr([table.digests.content, scoring]).encode()).hexdigest()
    return BenchmarkSet(name=spec.name, kind="own", digest=digest, spec=spec)
