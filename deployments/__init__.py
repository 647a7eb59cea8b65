"""The ways to start a flow: the command line, work pools and schedules."""

import os

# Looking for them reads every installed package's metadata, which `synth --help` would wait for.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
