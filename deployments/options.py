"""Arguments that several commands take. None means: as the spec says."""

from typing import Annotated

from typer import Argument, Option

from synth.spec.models import MODELS

Source = Annotated[str, Argument(help="A Parquet file, a folder of them, a URI, or a YAML spec.")]
Out = Annotated[
    str | None, Option(metavar="DIR", help="The folder or URI of releases. [default: releases]")
]
Model = Annotated[str | None, Option(help=f"{', '.join(MODELS)}. [default: autoregressive]")]
Target = Annotated[
    str | None, Option(metavar="COLUMN", help="Also score how well the rows predict this column.")
]
Seed = Annotated[int | None, Option(help="Every random draw derives from it. [default: 0]")]
Epochs = Annotated[int | None, Option(help="The most passes over the rows.")]
MaxMinutes = Annotated[float | None, Option(help="A ceiling on training time.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:N or auto. [default: auto]")]
