"""IP addresses in blocks that the internet does not route."""

from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Literal

import numpy as np
import pyarrow as pa

from synth.fakers.pool import PoolDraws, Slot

# Set aside for benchmarks and for future use; the next is for documentation.
V4_BLOCKS = (ip_network("198.18.0.0/15"), ip_network("240.0.0.0/5"))
_V6_BLOCK = ip_network("2001:db8::/32")


class Ips(PoolDraws):
    """Of the version that most real ones have."""

    kind: Literal["ips"] = "ips"
    is_v6: bool

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        numbers = self.numbers(slot, rng).tolist()
        if self.is_v6:
            return pa.array([str(IPv6Address(int(_V6_BLOCK[0]) + number)) for number in numbers])
        return pa.array([str(IPv4Address(number)) for number in numbers])
