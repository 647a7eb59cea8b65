"""Bytes that mean nothing here, such as a photo or a hash, as short text that can be compared.

A value's *label* is its bytes in hexadecimal. A long value's is a digest, a colon and its length.
"""

import hashlib

HEAD_BYTES = 32


def label_of(cell: bytes) -> str:
    is_long = len(cell) > HEAD_BYTES
    return labelled(hashlib.sha256(cell).digest() if is_long else cell, len(cell))


def labelled(head: bytes, length: int) -> str:
    return f"{head.hex()}:{length}" if length > HEAD_BYTES else head[:length].hex()


def length_of(label: str) -> int:
    head, _, length = label.partition(":")
    return int(length or len(head) // 2)


def bytes_of(label: str) -> bytes:
    """What follows the head follows from it, so that equal labels give equal values."""
    head = bytes.fromhex(label.partition(":")[0])
    return head + hashlib.shake_128(head).digest(length_of(label) - len(head))
