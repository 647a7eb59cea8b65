"""`synth demo`: a first release, of a built-in table."""

from prefect_synth.deployments.cli.options import Out
from prefect_synth.deployments.cli.release import release_here
from prefect_synth.deployments.cli.terminal import console
from prefect_synth.tasks.runtime.home import home
from synth.spec.reading import load_spec
from synth.storage.location import Location


def demo(out: Out = None) -> None:
    """Release a built-in table of made-up card payments."""
    from synth.sources.example import TARGET, example_table
    from synth.sources.writing import write_blocks

    table, source = example_table(), Location(home()) / "example" / "payments.parquet"
    write_blocks([table], table.schema, source)
    console.print(f"Releasing {table.num_rows:,} made-up card payments from {source}")
    release_here(load_spec(str(source), out=out, target=TARGET))
