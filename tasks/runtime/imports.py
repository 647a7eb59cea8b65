"""Import heavy libraries in about half the time."""

import gc
import importlib
import sys


def preload(module: str) -> None:
    """Imports make millions of objects that never die, which the garbage collector would go
    through again and again, and once more at exit.

    A process that has called `gc.freeze` itself is spared them for good.
    """
    if module in sys.modules:
        return
    was_enabled, is_own_process = gc.isenabled(), gc.get_freeze_count() > 0
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()
        if not is_own_process:  # A user's own objects must stay collectable. All are old now.
            gc.unfreeze()
    finally:
        if was_enabled:
            gc.enable()
