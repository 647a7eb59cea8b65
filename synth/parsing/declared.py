"""The form that a spec gives a column."""

from synth.errors import InputError
from synth.parsing.amounts import Amounts, declared_amounts
from synth.parsing.dates import Dates, declared_dates
from synth.parsing.epochs import UNIT_NAMES, Epochs

Writing = Dates | Amounts | Epochs

NONE, UTF8, UUID = "none", "utf8", "uuid"
_EPOCHS = {f"epoch_{name}": Epochs(unit=unit) for unit, name in UNIT_NAMES.items()}


def declared_writing(name: str, form: str | None) -> Writing | None:
    """None if `form` is of no dates and no amounts."""
    if form is None or form in (NONE, UTF8, UUID):
        return None
    try:
        if form in _EPOCHS:
            return _EPOCHS[form]
        if "234" in form:
            return declared_amounts(form)
        if "%" in form.rstrip("%"):
            return declared_dates(form)
        raise ValueError(
            "give a pattern such as %d/%m/%Y, the amount 1234.5 as the column would write it, "
            f"epoch_seconds, epoch_milliseconds, {UTF8}, {UUID} or {NONE}"
        )
    except ValueError as error:
        raise InputError(f"columns.{name}.form: {error}.") from None
