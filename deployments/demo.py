"""`python -m deployments.demo`: release the built-in example table."""

import sys

from deployments.cli import main
from synth.example import TARGET, example_table
from synth.store.location import Location
from synth.tables import write_blocks
from tasks.home import home

if __name__ == "__main__":
    table, source = example_table(), Location(home()) / "example" / "payments.parquet"
    write_blocks([table], table.schema, source)
    print(f"Releasing {table.num_rows:,} made-up card payments from {source}", flush=True)
    main(["release", str(source), "--target", TARGET, *sys.argv[1:]])
