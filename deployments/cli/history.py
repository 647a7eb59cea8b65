"""`synth history`: a table's releases."""

from prefect_synth.deployments.cli.options import Name, Out, release_folder


def history(name: Name, out: Out = None) -> None:
    """List a table's releases, newest first."""
    from synth.release import history as stored

    releases = stored.history(release_folder(name, out))
    line = "{:<25}{:<12}{:>12}  {:<16}{}"
    print(line.format("RELEASE", "AS OF", "ROWS", "MODEL", "STATE"))
    for r, standing in releases:
        state = "" if standing is stored.Standing.WAS_LIVE else standing
        print(line.format(r.release_id, str(r.as_of), f"{r.rows:,}", r.model, state).rstrip())
