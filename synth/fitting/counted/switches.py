"""Find what tells that a row has no use for a part, such as the weekday of a null date."""

import numpy as np

from synth.models.layout import Switch


def find_switches(codes: np.ndarray, unused_codes: list[int | None]) -> dict[int, Switch]:
    """For each span with an unused code, a span that tells exactly when it is held."""
    switches: dict[int, Switch] = {}

    def descends(span: int, ancestor: int) -> bool:
        return span == ancestor or (span in switches and descends(switches[span].parent, ancestor))

    plain_first = sorted(range(len(unused_codes)), key=lambda at: unused_codes[at] is not None)
    for span, unused in enumerate(unused_codes):
        if unused is None:
            continue
        is_unused = codes[:, span] == unused
        for parent in plain_first:
            share = np.bincount(codes[:, parent], is_unused) / np.bincount(codes[:, parent]).clip(1)
            if not descends(parent, span) and np.isin(share, (0, 1)).all():
                off = np.flatnonzero(share).tolist()
                switches[span] = Switch(parent=parent, codes=off, unused=unused)
                break
    return switches
