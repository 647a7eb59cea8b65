"""Which rows validate, and the order in which the others are trained on."""

import torch
from torch import Tensor

from synth.models.training import Run

MAX_VALIDATION_ROWS = 2048
ENOUGH_PEOPLE = 200
# A twin doubles the time, which is a second or two up to here.
MAX_TWIN_ROWS = 5000


def validation_split(rows: int, run: Run) -> tuple[Tensor, Tensor]:
    """Shuffled validation and training rows. Each person's rows stay together."""
    order = run.order(rows, "split")
    people = rows if run.people is None else len(run.people.unique())
    held = max(people // 10, min(people // 5, ENOUGH_PEOPLE), 1)
    # People with many rows each may take up to twice the rows, so that they are not too few.
    most = min(max(rows * ENOUGH_PEOPLE // people, MAX_VALIDATION_ROWS), 2 * MAX_VALIDATION_ROWS)
    cut = min(rows * held // people, rows // 5, most)
    if run.people is not None:
        places, order = order[run.people.unique(return_inverse=True)[1]].sort(stable=True)
        whole = int((places <= places[cut - 1]).sum())
        cut = whole if whole <= rows // 2 else cut
    return order[:cut], order[cut:]


def count_people(rows: Tensor, run: Run) -> int:
    return len(rows if run.people is None else run.people[rows].unique())


def swapped_probes(held: Tensor, kept: Tensor, run: Run) -> int:
    """How many of the last `kept` rows a twin swaps for the `held` ones; 0 if there is no twin.

    They are whole people's, and about as many as are held.
    """
    count = len(held)
    if run.people is not None:
        count = int(torch.isin(run.people[kept], run.people[kept[-len(held) :]]).sum())
    # Luck blurs the gap among few people, and a twin to cancel it is cheap on few rows.
    needs_twin = count_people(held, run) < ENOUGH_PEOPLE and len(kept) <= MAX_TWIN_ROWS
    return count if needs_twin and count <= len(kept) // 2 else 0


class Batches:
    """Shuffled passes over `rows` rows. The first pass keeps the last `probes` of them for its end.

    A batch depends on its step alone, so a resumed run goes on with the same rows.
    """

    def __init__(self, rows: int, size: int, probes: int, run: Run) -> None:
        self._rows, self._size, self._probes, self._run = rows, size, probes, run
        self._epoch, self._order = -1, torch.empty(0)
        self.steps_before_probes = (rows - probes) // size

    def __getitem__(self, step: int) -> Tensor:
        epoch, at = divmod(step, self._rows // self._size)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffled(epoch)
        return self._order[at * self._size : (at + 1) * self._size]

    def _shuffled(self, epoch: int) -> Tensor:
        order = torch.arange(self._rows, device=self._run.device)
        count = self._rows - self._probes * (epoch == 0)
        order[:count] = self._run.order(count, f"epoch {epoch}")
        return order
