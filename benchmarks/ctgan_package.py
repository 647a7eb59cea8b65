"""Times the ctgan package's transformer and its training step. gans.py runs it.

    PEER_PYTHON benchmarks/ctgan_package.py TRAIN.parquet

It prints one JSON line of CPU seconds.
"""

import json
import sys
import time

import ctgan
import numpy as np
import pandas as pd
from ctgan.data_transformer import DataTransformer
from torch.optim.optimizer import register_optimizer_step_post_hook


def main(path):
    seconds, updates, fit = {}, [], DataTransformer.fit

    def timed_fit(*arguments):
        started = time.process_time()
        fit(*arguments)
        seconds["transformer"] = time.process_time() - started

    DataTransformer.fit = timed_fit
    register_optimizer_step_post_hook(lambda *_: updates.append(time.process_time()))
    train = pd.read_parquet(path)
    model = ctgan.CTGAN(epochs=1)
    model.set_random_state(0)
    model.fit(train, [name for name in train if not pd.api.types.is_numeric_dtype(train[name])])
    # A step updates the critic and then the generator.
    print(json.dumps(seconds | {"step": np.median(np.diff(updates[1::2]))}))


if __name__ == "__main__":
    main(sys.argv[1])
