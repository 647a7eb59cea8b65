"""The code of a registered model. MLflow stores this file in place of a pickle."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from synth import Synthesizer


class Sampler(PythonModel):
    """`predict(None, params={"rows": 100, "seed": 1, "where": ["age>=30"]})` samples rows."""

    def load_context(self, context: PythonModelContext) -> None:
        self._model = Synthesizer.load(context.artifacts["synthesizer"])

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        seed = None if params["seed"] < 0 else params["seed"]
        return self._model.sample(params["rows"], seed=seed, where=params["where"]).to_pandas()


set_model(Sampler())
