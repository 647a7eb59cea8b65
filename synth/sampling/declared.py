"""A block's written tables, mended so that they keep what their SQL source declares."""

import pyarrow as pa

from synth.constraints.declared.mending import Mender
from synth.dataset.keys import Tables
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.deciding import fixed_columns
from synth.sampling.blocks import Block
from synth.seeds import derive_rng
from synth.spec.database import foreign_keys

_ONLY_BLOCK = Block(0, 1, 0, 0, (), 0)


def mended(
    tables: Tables, public: Tables, decisions: DatasetDecisions, block: Block = _ONLY_BLOCK
) -> dict[str, pa.Table]:
    """`public` are the tables that every block may point at."""
    spec, found = decisions.spec, dict(tables)
    owning = [link[:3] for link in decisions.graph.owning.values() if link]
    for name, declared in decisions.declared.items():
        if name in spec.public and not (spec.tables[name].columns or name in decisions.withheld):
            continue
        fixed = fixed_columns(spec, name)
        links = [k for k in foreign_keys(spec.tables) if k.child == name]
        fixed += [c for link in links if set(link.columns) & set(fixed) for c in link.columns]
        links.sort(key=lambda link: link[:3] in owning)  # A row changes its family last.
        rng = derive_rng(0 if name in public else block.seed, "declared", name, block.start)
        mender = Mender(declared, rng, fixed, links, {**tables, **public}, block.index)
        found[name] = mender.mended(tables[name])
    return found
