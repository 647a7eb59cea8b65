"""The code of a registered model of related tables. MLflow stores this file, and no pickle."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from synth import DatabaseSynthesizer, InputError


class FamilySampler(PythonModel):
    """`predict(None, params={"rows": 100, "seed": 1})` samples that many families: a DataFrame,
    or for a database a dict of them."""

    def load_context(self, context: PythonModelContext) -> None:
        self._model = DatabaseSynthesizer.load(context.artifacts["synthesizer"])

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> Any:
        if params["where"]:
            raise InputError("Conditions are for one flat table. Sample more, and filter the rows.")
        drawn = self._model.sample(
            params["rows"], seed=None if params["seed"] < 0 else params["seed"]
        )
        if isinstance(drawn, dict):
            return {name: table.to_pandas() for name, table in drawn.items()}
        return drawn.to_pandas()


set_model(FamilySampler())
