"""A database's password, which is fetched where it is used and passed to no task."""

from prefect.blocks.system import Secret

from synth.errors import InputError
from synth.spec.source import SourceOptions


def source_password(options: SourceOptions) -> str | None:
    """None if the spec names no block. The library then looks in the environment."""
    return block_password(options.password_block)


def block_password(name: str | None) -> str | None:
    if not name:
        return None
    try:
        secret = Secret.load(name)
    except ValueError:
        raise InputError(f"password_block: Prefect has no Secret block {name!r}.") from None
    assert isinstance(secret, Secret)
    return str(secret.get())
