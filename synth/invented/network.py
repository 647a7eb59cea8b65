"""IP addresses in blocks that the internet does not route."""

import contextlib
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from synth.invented.pool import Pool, Slot, draw, free_pools
from synth.invented.source import Source
from synth.stored import Stored

# Set aside for benchmarks and for future use; the next is for documentation.
_V4_BLOCKS = (ip_network("198.18.0.0/15"), ip_network("240.0.0.0/5"))
_V6_BLOCK = ip_network("2001:db8::/32")


class Ips(Stored):
    """Of the version that most real ones have."""

    kind: Literal["ips"] = "ips"
    name: str
    is_unique: bool
    is_v6: bool
    pools: list[Pool]

    @classmethod
    def fit(cls, source: Source) -> Self:
        real = []
        for text in source.distinct.to_pylist():
            with contextlib.suppress(ValueError):
                real.append(int(ip_address(text.strip())) % 2**32)
        is_v6 = source.share(":") > 0.5
        spans = [(1, 2**32)] if is_v6 else [(int(net[1]), int(net[-1])) for net in _V4_BLOCKS]
        pools = [pool for span in spans for pool in free_pools(np.array(real, np.int64), *span)]
        return cls(name=source.name, is_unique=source.is_unique, is_v6=is_v6, pools=pools)

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        numbers = draw(self.pools, self.name, slot, rng, self.is_unique).tolist()
        if self.is_v6:
            return pa.array([str(IPv6Address(int(_V6_BLOCK[0]) + number)) for number in numbers])
        return pa.array([str(IPv4Address(number)) for number in numbers])
