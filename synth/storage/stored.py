"""The base of everything that a model folder holds as JSON."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

# Below this, the sum or difference of two int64 values cannot overflow.
NARROW_LIMIT = 2**62


def as_numbers(numbers: Sequence[Any] | np.ndarray) -> np.ndarray:
    """Floats as float64; whole numbers as int64, or as Python ints where that could overflow."""
    array = numbers if isinstance(numbers, np.ndarray) else np.array(numbers, dtype=object)
    if array.dtype.kind == "f" or (array.size and isinstance(array.flat[0], float)):
        return array.astype(np.float64, copy=False)
    is_wide = array.size and max(-int(array.min()), int(array.max())) >= NARROW_LIMIT
    return array.astype(object if is_wide else np.int64, copy=False)


Numbers = Annotated[
    np.ndarray,
    PlainValidator(as_numbers, json_schema_input_type=list[float]),
    PlainSerializer(np.ndarray.tolist),
]


class Stored(BaseModel):
    """model.schema.json fixes the stored names, so a field that is renamed needs an alias."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )
