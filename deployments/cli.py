"""The `synth` command. Heavy imports wait inside each command, so help and errors come at once."""

import atexit
import datetime as dt
import gc
import os
import sys
from typing import Annotated

import typer
from typer import Argument, Option

from prefect_synth.deployments import benchmarking, operations
from prefect_synth.deployments.options import (
    Device,
    Epochs,
    MaxMinutes,
    Model,
    Out,
    Seed,
    Source,
    Target,
)
from synth.errors import InputError, SynthError
from synth.spec.reading import load_spec

app = typer.Typer(
    help="Checked, scheduled releases of a synthetic Parquet table from a private one.",
    epilog="Exit status: 0 done; 2 bad usage, spec or input; 3 the source failed validation; "
    "4 the gate refused; 1 anything else.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # Its tracebacks can show local variables, and so real rows.
)


@app.command()
def release(
    source: Source,
    out: Out = None,
    name: Annotated[str | None, Option(help="The table's name. [default: SOURCE's stem]")] = None,
    model: Model = None,
    rows: Annotated[int | None, Option(help="Rows to release. [default: the source's]")] = None,
    target: Target = None,
    seed: Seed = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    device: Device = None,
    as_of: Annotated[
        dt.datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The date, for a backfill."),
    ] = None,
    accept_changes: Annotated[
        bool, Option("--accept-changes", help="Go on although the source's shape has changed.")
    ] = False,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Sample on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Train, check the synthetic rows, and publish them if they pass."""
    spec = load_spec(
        source,
        out=out,
        name=name,
        model=model,
        rows=rows,
        target=target,
        seed=seed,
        epochs=epochs,
        max_minutes=max_minutes,
        device=device,
        dask=dask,
    )
    from prefect_synth.deployments.releasing import release_here

    release_here(spec, as_of.date() if as_of else None, accept_changes)


@app.command()
def demo(out: Out = None) -> None:
    """Release a built-in table of made-up card payments."""
    from prefect_synth.deployments.releasing import release_example

    release_example(out)


@app.command()
def init(source: Source) -> None:
    """Print a commented spec, with each column's guessed role and why."""
    spec = load_spec(source)
    from synth.fitting.draft import draft_spec

    print(draft_spec(spec), end="")


@app.command()
def fit(
    source: Source,
    model_dir: Annotated[str, Argument(help="The folder to save the model in.")],
    model: Model = None,
    seed: Seed = None,
    epochs: Epochs = None,
    max_minutes: MaxMinutes = None,
    device: Device = None,
) -> None:
    """Fit a model on all of SOURCE, with no servers and no checks."""
    spec = load_spec(
        source, model=model, seed=seed, epochs=epochs, max_minutes=max_minutes, device=device
    )
    from prefect_synth.deployments.standalone import fit_model

    fit_model(spec, model_dir)


@app.command()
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
    shares = _parse_shares(share or [])
    from prefect_synth.deployments.standalone import sample_model

    sample_model(model_dir, out, rows, seed, where or [], shares)


@app.command()
def score(
    train: Annotated[str, Argument(help="The training rows, or a spec whose source they are.")],
    synthetic: Annotated[str, Argument(help="The synthetic rows.")],
    holdout: Annotated[str, Option(metavar="FILE", help="Real rows that the model never saw.")],
    target: Target = None,
    as_json: Annotated[bool, Option("--json", help="Print every score as JSON.")] = False,
) -> None:
    """Score any synthetic rows, and exit as the gate decides."""
    spec = load_spec(train, target=target)
    from prefect_synth.deployments.standalone import score_files

    score_files(spec, synthetic, holdout, as_json)


app.command()(operations.history)
app.command()(operations.rollback)
app.command()(operations.up)
app.command()(operations.deploy)
app.command()(benchmarking.benchmark)


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # Or the collector would go through every imported object.
    try:
        app(arguments, prog_name="synth")
    except SynthError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        if not error.errno:
            raise
        where = f" at {error.filename}" if error.filename else ""
        print(f"{os.strerror(error.errno)}{where}. Check that storage.", file=sys.stderr)
        sys.exit(1)


def _parse_shares(texts: list[str]) -> dict[str, dict[str, float]]:
    shares: dict[str, dict[str, float]] = {}
    for text in texts:
        condition, _, fraction = text.rpartition(":")
        try:
            column, value = condition.split("=", 1)
            shares.setdefault(column.strip(), {})[value.strip()] = float(fraction)
        except ValueError:
            raise InputError(f"--share {text!r}: write it like fraud=1:0.5") from None
    return shares


if __name__ == "__main__":
    main()
