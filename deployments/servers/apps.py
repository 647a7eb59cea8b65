"""Prefect's server, as uvicorn loads it.

SQLite turns a request away if another wrote between its read and its write, and Prefect answers
503. Its Python client asks again after seconds, and its pages never do, which loses a Save or a
Submit. So the server tries again itself.
"""

import asyncio
import gc

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prefect_synth.tasks.runtime.imports import preload

WAITS = tuple(0.02 * 2**turn for turn in range(9))
BUSY = 503


def app_with_ui() -> ASGIApp:
    return _prefect(ephemeral=False)


def private_app() -> ASGIApp:
    return _prefect(ephemeral=True)


def _prefect(ephemeral: bool) -> ASGIApp:
    gc.freeze()  # See `preload`.
    preload("prefect.server.api.server")
    from prefect.server.api.server import create_app

    return patient(create_app(ephemeral=ephemeral, final=ephemeral))


def patient(app: ASGIApp, waits: tuple[float, ...] = WAITS) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        heard: list[Message] = []
        for wait in waits:
            if await _answers(app, dict(scope), _replay(heard, receive), send):
                return None
            await asyncio.sleep(wait)
        return await app(scope, _replay(heard, receive), send)

    return serve


def _replay(heard: list[Message], receive: Receive) -> Receive:
    """What earlier tries have `heard` of the request, and then the rest of it."""
    earlier = iter(tuple(heard))

    async def replayed() -> Message:
        if not (message := next(earlier, None)):
            heard.append(message := await receive())
        return message

    return replayed


async def _answers(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> bool:
    """False if `app` is busy, and then nothing is sent."""
    is_busy = False

    async def send_unless_busy(message: Message) -> None:
        nonlocal is_busy
        is_busy |= message.get("status") == BUSY
        if not is_busy:
            await send(message)

    try:
        await app(scope, receive, send_unless_busy)
    except Exception:  # Starlette raises an error again once it has answered for it.
        if not is_busy:
            raise
    return not is_busy
