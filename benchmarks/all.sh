#!/usr/bin/env bash
# Every figure of speed, quality and scale in the docs:
#
#     benchmarks/all.sh DATA BENCH OUT PEERS_PYTHON
#
# docs/quality.md describes the arguments.
set -euo pipefail
data=$1 bench=$2 out=$3 peers=$4
here=$(dirname "$0")
export OMP_NUM_THREADS=1

python "$here/quality.py" "$data" "$bench" "$out" --peers-python "$peers"
python "$here/quality.py" "$data" "$bench" "$out" --tables magic,shoppers,default,beijing --quality best --seeds 1
python "$here/exposure.py" "$data/credit.parquet" Class
python "$here/exposure.py" "$data/covertype.parquet" Cover_Type
python "$here/default_model.py" "$out"
python "$here/preparing.py" "$data"
python "$here/headline.py" "$data"
python "$here/effects.py" "$data"
python "$here/people.py" "$data"
python "$here/links.py" "$data"
python "$here/refusals.py" "$data"
python "$here/databases.py" "$data/related" "$bench" "$out/related" --peers-python "$peers"
python "$here/private.py" "$data" "$bench" "$out/private"
python "$here/gans.py" "$data" --peer "$peers"
python "$here/papers.py" "$data" "$out/papers"
python "$here/scale.py"
python "$here/pace.py" "$data" overhead dask memory
