"""Arguments that several commands take. None means: as the spec says."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from synth.errors import InputError
from synth.spec.models import MODELS
from synth.spec.reading import is_spec_file, load_spec
from synth.spec.release import checked_name

if TYPE_CHECKING:
    from synth.release.store import ReleaseFolder

Source = Annotated[
    str, Argument(help="A Parquet, CSV or Delta file, folder or URI, or a YAML spec.")
]
Out = Annotated[
    str | None, Option(metavar="DIR", help="The folder or URI of releases. [default: releases]")
]
Model = Annotated[str | None, Option(help=f"{', '.join(MODELS)}. [default: autoregressive]")]
Target = Annotated[
    str | None, Option(metavar="COLUMN", help="Also score how well the rows predict this column.")
]
Person = Annotated[
    str | None,
    Option(metavar="COLUMN", help="It tells whose row it is; or false. [default: inferred]"),
]
Epsilon = Annotated[
    float | None, Option(metavar="E", help="Fit with differential privacy, at this epsilon.")
]
AsJson = Annotated[bool, Option("--json", help="Print every figure as JSON.")]
Seed = Annotated[int | None, Option(help="Every random draw derives from it. [default: 0]")]
Epochs = Annotated[int | None, Option(help="The most passes over the rows.")]
MaxMinutes = Annotated[float | None, Option(help="A ceiling on training time.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:N or auto. [default: auto]")]
Name = Annotated[str, Argument(help="The table's name, or its YAML spec.")]


def release_folder(name: str, out: str | None) -> "ReleaseFolder":
    from synth.release.store import ReleaseFolder

    if is_spec_file(name):
        folder = ReleaseFolder.of(load_spec(name, out=out))
    else:
        folder = ReleaseFolder(out or "releases", checked_name(name))
    if not folder.releases():
        raise InputError(f"There are no releases in {folder.location}. Check NAME and --out.")
    return folder
