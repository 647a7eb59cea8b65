"""Where deployments registered by the first release look for their flow."""

from prefect_synth.flows.sample import sample

__all__ = ["sample"]
