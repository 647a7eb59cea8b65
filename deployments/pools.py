"""The names that Prefect allows a work pool."""

from synth.errors import InputError
from synth.spec.operations import Pools


def check_pool_names(pools: Pools) -> None:
    for name in (pools.cpu, pools.gpu):
        if name.lower().startswith("prefect"):
            raise InputError(f"pools: Prefect keeps names such as {name!r} for itself. Rename it.")
