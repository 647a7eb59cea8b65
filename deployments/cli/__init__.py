"""The `synth` command. Heavy imports wait inside each command, so help and errors come at once."""

import atexit
import gc
import os
import sys

from prefect_synth.tasks.runtime.surroundings import check_platform, quiet_tools
from synth.errors import SynthError


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # The process is our own: see `preload`.
        gc.freeze()
    atexit.register(gc.freeze)  # Or the collector would go through every imported object.
    # Looking for them reads every installed package's metadata, which `--help` would wait for.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
    from prefect_synth.deployments.cli.app import app

    try:
        check_platform()
        with quiet_tools():
            app(arguments, prog_name="synth")
    except SynthError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        if not error.errno:
            raise
        where = f" at {error.filename}" if error.filename else ""
        print(f"{os.strerror(error.errno)}{where}. Check that storage.", file=sys.stderr)
        sys.exit(1)
