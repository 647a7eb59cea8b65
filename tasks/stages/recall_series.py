"""Find the live release's rows, if they may be carried forward. If not, say why."""

import logging
from dataclasses import dataclass, field, replace

from prefect_synth.tasks.runtime.identity import basis_digests
from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.tracking.decisions import rejections
from synth.release.continuity import MAX_CELLS, Original, issued_keys, originals
from synth.release.manifest import Manifest
from synth.release.series.census import Census, Turnover
from synth.release.series.people import Population
from synth.release.series.pool import Pool, conformed
from synth.release.series.state import Basis, State
from synth.release.store import ReleaseFolder
from synth.seeds import derive_seed

log = logging.getLogger("synth.release")
MAX_REPLACED = 0.5


@dataclass(frozen=True)
class Previous:
    """The live release, and how the source has changed since its rows last grew or shrank."""

    release: Manifest
    rows: TableRef
    state: State
    census: Census
    turnover: Turnover


@dataclass(frozen=True)
class Series:
    """Where a run stands among the table's releases. Under epsilon it has only a seed."""

    seed: int
    basis: Basis | None = None
    census: Census | None = None
    remade: dict[str, Original] = field(default_factory=dict)
    previous: Previous | None = None


@stage("look for rows to carry")
def recall_series(run: Run, model: Model, fresh: bool) -> Series:
    releases = run.store.releases()
    seed = _seed(run, model, releases)
    if fresh and (rejected := rejections(run.spec.name, run.workspace.key)):
        seed = derive_seed(seed, len(rejected))  # Or it would draw the rejected rows once more.
    if model.claim:
        say_drawn_anew("with epsilon, each release is drawn from a fit of its own")
        return Series(seed if fresh else _seed(run, model, []))
    waiting = [candidate.release] if (candidate := run.workspace.candidate.read()) else []
    run.series.retain({release.release_id for release in [*releases, *waiting]})
    if model.decisions.tables:
        _pool_releases(run, model, releases)
    key, decisions = run.key, model.decisions
    basis = Basis.of(basis_digests(run.spec), key.sides(decisions), decisions)
    census = Census.of(_population(run, model), key)
    found = "--fresh asks for it" if fresh else _previous(run, basis, census)
    remade = originals(run.source.read_all(), decisions, key.digests) if decisions.remade else {}
    series = Series(seed, basis, census, remade)
    if isinstance(found, str):
        say_drawn_anew(found)
        return series
    return replace(series, previous=found)


def say_drawn_anew(reason: str) -> None:
    log.info("Every row is drawn anew: %s.", reason.rstrip("."))


def _previous(run: Run, basis: Basis, census: Census) -> Previous | str:
    """The live release, or why its rows are not carried."""
    if not (pointer := run.store.pointer()) or not (live := run.store.live()):
        return "there is no live release"
    if pointer.is_later_than(run.as_of):
        return "a backfill carries nothing"
    if live.has_older_protection:
        return "protection is stronger than it was for the live release"
    if live.privacy:
        return "the spec's protection changed"
    if not (stored := run.series.state(live.release_id)):
        return (
            "the live release is older than the fixed holdout, or its key and digests are no "
            "longer among the private artifacts"
        )
    state, earlier = stored
    if difference := basis.difference_from(state.basis):
        return difference
    if (turnover := census.since(earlier)).replaced > MAX_REPLACED:
        return f"most of the source has changed (about {turnover.replaced:.0%} of its cells)"
    if _cells(live) > MAX_CELLS:
        return f"the live release has over {MAX_CELLS:,} cells, too many to carry"
    if damage := run.store.damage(live):
        return f"the live release is damaged, as {damage[0]}"
    log.info("Since rows were last added or retired for growth, %s.", turnover)
    return Previous(live, _rows_of(run.store, live), state, earlier, turnover)


def _seed(run: Run, model: Model, releases: list[Manifest]) -> int:
    """It moves with each release, or an unchanged source would give the same rows once more."""
    seed = derive_seed(run.spec.seed, model.folder.sha256) if model.claim else run.private_seed
    digests = [file.sha256 for release in releases for file in release.files]
    return derive_seed(seed, *digests) if digests else seed


def _population(run: Run, model: Model) -> Population:
    """Everyone, also of a source that is too large to be learned whole."""
    decisions = model.decisions
    if not decisions.tables:
        return Population.of_small(run.source.read_all(), decisions)
    if run.source.subset.rows < run.source.rows:
        return Population.of_flat(run.source.open(), decisions)
    return Population.of(decisions.dataset(run.source.read_all()), decisions)


def _pool_releases(run: Run, model: Model, releases: list[Manifest]) -> None:
    """Retention spares the newest release, so each is still there for the run that follows it."""
    pool = before = run.series.pool()
    for release in releases:
        if release.release_id not in pool.releases and not run.store.damage(release):
            pool = _with_release(pool, release, _rows_of(run.store, release), model)
    if pool is not before:
        run.series.keep_pool(pool)


def _with_release(pool: Pool, release: Manifest, rows: TableRef, model: Model) -> Pool:
    engine, keys = model.engine, pool.keys
    if _cells(release) <= MAX_CELLS:
        found = rows.read_all()
        own = {n: conformed(found.get(n), schema) for n, schema in engine.schemas.items()}
        keys = issued_keys(engine, own, keys)
    pool = pool.with_rows(rows.blocks(), engine.schemas)
    return replace(pool, releases=[*pool.releases, release.release_id], keys=keys)


def _rows_of(store: ReleaseFolder, release: Manifest) -> TableRef:
    files = [f.model_copy(update={"path": f.path.removeprefix("data/")}) for f in release.files]
    return TableRef(location=str(store.data(release)), files=files)


def _cells(release: Manifest) -> int:
    tables = release.tables.values() if release.tables else [release]
    return sum(table.rows * len(table.columns) for table in tables)
