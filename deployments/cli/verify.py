"""`synth verify`: whether the live release is as it was published."""

from prefect_synth.deployments.cli.options import Name, Out, release_folder


def verify(name: Name, out: Out = None) -> None:
    """Check the live release's files against its manifest."""
    from synth.release.verifying import verified

    print(verified(release_folder(name, out))[1])
