"""`synth sample`: rows from a model folder, with no server."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from prefect_synth.deployments.cli.terminal import console, progress_bars
from prefect_synth.deployments.imports import preload
from synth.errors import InputError
from synth.storage.location import Location


def sample(
    model_dir: Annotated[str, Argument(help="A folder that `synth fit` wrote.")],
    out: Annotated[str, Argument(metavar="OUT.parquet", help="The file to write.")],
    rows: Annotated[int, Option(min=1, help="Rows to sample.")],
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
    target = Location(out)
    if target.files.isdir(target.path):
        raise InputError(f"{out} is a folder. Give the name of a Parquet file to write.")
    preload("synth.synthesizer")
    from synth import Synthesizer
    from synth.tables import synthetic_schema, write_blocks

    model = Synthesizer.load(model_dir)
    with progress_bars() as show:

        def blocks() -> Iterator[Any]:
            done = 0
            for block in model.sample_blocks(rows, seed=seed, where=where or [], shares=shares):
                done += block.num_rows
                show("sample rows", done / rows)
                yield block

        write_blocks(blocks(), synthetic_schema(model.schema), target)
    console.print(f"Wrote {rows:,} rows to {out}")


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
