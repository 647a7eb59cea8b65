"""Where deployments registered by the first release look for their flow."""

from prefect_synth.flows.deployed import release_table

__all__ = ["release_table"]
