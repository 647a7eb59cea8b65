#!/usr/bin/env bash
# Every figure of speed, quality and scale in the docs:
#
#     benchmarks/all.sh DATA OUT PEERS_PYTHON
#
# docs/reference/measurements/method.md describes the arguments.
set -euo pipefail
data=$1 out=$2 peers=$3
here=$(dirname "$0")
export OMP_NUM_THREADS=1

python "$here/quality.py" "$data" "$out" --peers-python "$peers"
python "$here/quality.py" "$data" "$out" magic shoppers default beijing --quality best --seeds 1
python "$here/exposure.py" "$data/credit.parquet" Class
python "$here/exposure.py" "$data/covertype.parquet" Cover_Type
python "$here/default_model.py" "$out"
python "$here/preparing.py" "$data"
python "$here/effects.py" "$data"
python "$here/text.py" "$data" --seeds 2
python "$here/people.py" "$data"
python "$here/links.py" "$data"
python "$here/refusals.py" "$data"
python "$here/shares.py" "$data"
python "$here/databases.py" "$data/related" "$out/related" --peers-python "$peers"
python "$here/series.py" "$data" "$out/series"
python "$here/private.py" "$data" "$out/private"
python "$here/gans.py" "$data" --peer "$peers"
python "$here/papers.py" "$data" "$out/papers"
python "$here/scale.py"
python "$here/exports.py" pace
python "$here/overhead.py" "$data"
python "$here/overhead.py" "$data" adult --deployed
python "$here/pace.py" "$data" dask memory
