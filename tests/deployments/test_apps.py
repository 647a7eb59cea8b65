"""A server that is busy for a moment loses no request."""

import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route

from prefect_synth.deployments.servers.apps import patient


def post(errors):
    """The answer of an echo that first raises each of `errors`, and how many it left unraised."""
    errors = list(errors)

    async def echo(request):
        body = await request.body()
        if errors:
            raise errors.pop(0)
        return Response(body)

    async def handle(request, error):
        return Response(status_code=503 if isinstance(error, TimeoutError) else 500)

    async def parts():
        yield b"in two "
        yield b"parts"

    api = Starlette(
        routes=[Route("/echo", echo, methods=["POST"])], exception_handlers={Exception: handle}
    )
    app = patient(Starlette(routes=[Mount("/api", api)]), waits=(0, 0))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app, raise_app_exceptions=False))
    return asyncio.run(client.post("http://127.0.0.1/api/echo", content=parts())), len(errors)


@pytest.mark.parametrize("times", [0, 1, 2])
def test_a_request_that_is_turned_away_is_tried_again_whole(times):
    answer, _ = post([TimeoutError] * times)
    assert (answer.status_code, answer.text) == (200, "in two parts")


def test_a_server_that_stays_busy_says_so():
    answer, left = post([TimeoutError] * 5)
    assert (answer.status_code, left) == (503, 2)


def test_no_other_failure_is_tried_again():
    answer, left = post([ValueError] * 2)
    assert (answer.status_code, left) == (500, 1)
