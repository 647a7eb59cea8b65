"""The events of a release, and the two examples that act on them, on a real Prefect server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas.filters import DeploymentFilter

from prefect_synth import GateRefusedError, release
from prefect_synth.deployments.examples.downstream import load_release, on_release_of
from prefect_synth.deployments.examples.notify import notify_of_refusals
from tests.harness import wait_until


def events_of(table):
    wanted = {"resource": {"id": [f"synth.table.{table}"]}, "order": "ASC"}
    with get_client(sync_client=True) as client:
        page = client.request("POST", "/events/filter", json={"filter": wanted}).json()
    return [event["event"] for event in page["events"]]


def test_a_downstream_deployment_starts_once_for_a_new_release(project):
    triggers = [on_release_of(project.name)]
    deployment = load_release.to_deployment(project.name, triggers=triggers).apply()
    published = release(project.spec)
    release(project.spec)

    wait_until(lambda: len(events_of(project.name)) == 2, 60)
    assert events_of(project.name) == ["synth.release.published", "synth.release.unchanged"]
    with get_client(sync_client=True) as client:
        own = DeploymentFilter(id={"any_": [deployment]})
        (run,) = wait_until(lambda: client.read_flow_runs(deployment_filter=own), 60)
    assert run.parameters == {"location": published.location}
    assert load_release(**run.parameters) == published.rows


@pytest.fixture
def inbox():
    """The address of a server on loopback, and the JSON that has been posted to it."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posted
        server.shutdown()


def test_an_automation_tells_of_a_refusal(project, inbox):
    url, posted = inbox
    message = {"subject": "{{subject}}", "body": "{{body}}"}
    CustomWebhookNotificationBlock(name="inbox", url=url, json_data=message).save(project.name)
    automation = notify_of_refusals(f"custom-webhook/{project.name}")
    project.configure(gate={"min_rows": 401})
    with pytest.raises(GateRefusedError):
        release(project.spec)

    subject = f"The release of {project.name} was refused"
    (sent,) = wait_until(lambda: [one for one in posted if one["subject"] == subject], 60)
    automation.delete()
    assert "too few to protect" in sent["body"]
