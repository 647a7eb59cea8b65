"""`synth history`: a table's releases."""

from prefect_synth.deployments.cli.options import Name, Out, release_folder


def history(name: Name, out: Out = None) -> None:
    """List a table's releases, newest first."""
    folder = release_folder(name, out)
    pointer = folder.pointer()
    states = dict.fromkeys((release.release_id for release in folder.were_live()), "")
    states |= dict.fromkeys(pointer.rolled_back, "rolled back") if pointer else {}
    states |= {pointer.release_id: "live"} if pointer else {}
    line = "{:<25}{:<12}{:>12}  {:<16}{}"
    print(line.format("RELEASE", "AS OF", "ROWS", "MODEL", "STATE"))
    for r in reversed(folder.releases()):
        state = states.get(r.release_id, "never live")
        print(line.format(r.release_id, str(r.as_of), f"{r.rows:,}", r.model, state).rstrip())
