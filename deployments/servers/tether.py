"""`python tether.py GRACE_SECONDS COMMAND...` runs a command while standard input stays open.

The kernel closes that pipe when its owner dies, so not even SIGKILL leaves a server behind.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress


def run(grace: float, command: list[str]) -> int:
    # A Prefect worker that inherits an ignored SIGINT, as under a script's `&`, ignores SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    threading.Thread(target=_stop_at_end_of_input, args=(child, grace), daemon=True).start()
    status = child.wait()
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    return status


def _stop_at_end_of_input(child: subprocess.Popen[bytes], grace: float) -> None:
    os.read(0, 1)
    child.terminate()
    time.sleep(grace)
    child.kill()


if __name__ == "__main__":
    sys.exit(run(float(sys.argv[1]), sys.argv[2:]))
