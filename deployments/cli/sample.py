"""`synth sample`: rows from a model folder, with no server."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from prefect_synth.deployments.cli.terminal import console, progress_bars
from prefect_synth.tasks.runtime.imports import preload
from synth.errors import InputError
from synth.storage.location import Location


def sample(
    model_dir: Annotated[str, Argument(help="A folder that `synth fit` wrote.")],
    out: Annotated[str, Argument(help="The Parquet file to write, or a folder for a database.")],
    rows: Annotated[int, Option(min=1, help="Rows to sample, or families of related tables.")],
    seed: Annotated[int | None, Option(min=0, help="The same seed gives the same rows.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="A condition; also < <= > >= != and null. Repeatable."),
    ] = None,
    share: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE:FRACTION", help="The share of rows with a value. Repeatable."),
    ] = None,
) -> None:
    """Sample rows from a fitted model."""
    shares = _parse_shares(share) if share else None
    preload("synth.synthesizer.engine")
    from prefect_synth.tasks.runtime.references import part_path
    from prefect_synth.tasks.runtime.writing import write_sample
    from synth.release.store import check_outside_stores
    from synth.synthesizer.engine import Engine

    engine, target = Engine.load(model_dir), Location(out)
    is_database = bool(engine.spec.tables)
    check_outside_stores(target)
    if is_database and (target.children() or out.endswith(".parquet")):
        raise InputError(f"A database needs a new or empty folder to be written in, not {out}.")
    if not is_database and target.files.isdir(target.path):
        raise InputError(f"{out} is a folder. Give the name of a Parquet file to write.")
    files = {n: target / part_path(n, True) if is_database else target for n in engine.schemas}
    with progress_bars() as show:
        request = {"seed": seed, "where": where or [], "shares": shares}
        written = write_sample(engine, rows, files, partial(show, "sample rows"), **request)
    tables = f" of {len(written)} tables" if is_database else ""
    console.print(f"Wrote {sum(written.values()):,} rows{tables} to {out}")


def _parse_shares(texts: list[str]) -> dict[str, dict[object, float]]:
    shares: dict[str, dict[object, float]] = {}
    for text in texts:
        condition, _, fraction = text.rpartition(":")
        try:
            column, value = condition.split("=", 1)
            shares.setdefault(column.strip(), {})[value.strip()] = float(fraction)
        except ValueError:
            raise InputError(f"--share {text!r}: write it like fraud=1:0.5") from None
    return shares
