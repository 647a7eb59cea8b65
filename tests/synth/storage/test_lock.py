import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from synth.errors import SynthError
from synth.storage.location import Location
from synth.storage.lock import locked


def test_holders_take_turns(storage, monkeypatch):
    monkeypatch.setattr("synth.storage.lock.LEASE_SECONDS", 6)
    counter = Location(storage) / "counter"
    counter.write("0")

    def count(_):
        with locked(Location(storage) / "lock") as check:
            before = int(counter.read())
            time.sleep(0.02)
            check()
            counter.write(str(before + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(8)))
    assert counter.read() == b"8"


@pytest.mark.parametrize("storage", ["s3"], indirect=True)
def test_a_stalled_holders_lease_lapses_and_it_finds_out(storage, monkeypatch):
    lock = Location(storage) / "lock"
    with locked(lock) as stalled:
        monkeypatch.setattr("synth.storage.lock.LEASE_SECONDS", 0.3)  # far less than it renews in
        with locked(lock) as successor:
            successor()
            with pytest.raises(SynthError, match="another took over"):
                stalled()
