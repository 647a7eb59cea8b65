"""Import heavy libraries in about half the time."""

import gc
import importlib
import sys


def preload(module: str) -> None:
    """Imports make millions of objects that never die, which the garbage collector would go
    through again and again, and once more at exit."""
    if module in sys.modules:
        return
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()
    finally:
        gc.enable()
