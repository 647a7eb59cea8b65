"""Where deployments registered by the first release look for their flow."""

from prefect_synth.flows.train import train

__all__ = ["train"]
