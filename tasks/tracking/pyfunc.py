"""The code of a registered model. MLflow stores this file in place of a pickle.

Every later version has to run the stored copy, so it imports public names only.
"""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from synth import DatabaseSynthesizer


class Sampler(PythonModel):
    """`predict(None, params={"rows": 100, "seed": 1, "where": ["age>=30"]})` samples that many
    rows or families: a DataFrame, or for a database a dict of them."""

    def load_context(self, context: PythonModelContext) -> None:
        self._model = DatabaseSynthesizer.load(context.artifacts["synthesizer"])

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> Any:
        seed = None if params["seed"] < 0 else params["seed"]
        drawn = self._model.sample(params["rows"], seed=seed, where=params["where"])
        if isinstance(drawn, dict):
            return {name: table.to_pandas() for name, table in drawn.items()}
        return drawn.to_pandas()


set_model(Sampler())
