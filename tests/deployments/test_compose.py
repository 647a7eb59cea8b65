"""The Compose file's promises. No test starts it."""

from pathlib import Path

import yaml

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())["services"]


def test_only_the_two_pages_are_published_and_only_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:4200:4200", "127.0.0.1:4201:4201"]


def test_both_workers_keep_the_artifacts_on_one_volume_and_only_one_sees_the_sources():
    cpu, gpu = SERVICES["cpu"], SERVICES["gpu"]
    (volume,) = gpu["volumes"]
    assert volume in cpu["volumes"]
    for worker in (cpu, gpu):
        assert Path(worker["environment"]["SYNTH_ARTIFACTS"]).is_relative_to(volume.split(":")[1])
