"""Have the referee score synthetic rows from any tool.

    python benchmarks/score.py split SOURCE SPLIT
    python benchmarks/score.py score SPLIT SYNTHETIC [TARGET]

SOURCE is a Parquet file, or a database: a folder with schema.json and a TABLE.parquet for each
table. Fit on SPLIT/train.parquet or SPLIT/train alone, and draw as many rows or roots as it has.
`score` prints one line of JSON.
"""

import json
import sys
from pathlib import Path

from referee import families, tables

match sys.argv[1:]:
    case ["split", source, split]:
        (families if Path(source).is_dir() else tables).split(Path(source), Path(split))
    case ["score", split, synthetic] if Path(split, "train").is_dir():
        print(json.dumps(families.score(Path(split), Path(synthetic))))
    case ["score", split, synthetic, *target] if len(target) <= 1:
        print(json.dumps(tables.score(Path(split), Path(synthetic), *target)))
    case _:
        sys.exit(__doc__)
