"""The list of commands."""

import typer

from prefect_synth.deployments.cli.approve import approve
from prefect_synth.deployments.cli.audit import audit
from prefect_synth.deployments.cli.benchmark import benchmark
from prefect_synth.deployments.cli.budget import budget
from prefect_synth.deployments.cli.demo import demo
from prefect_synth.deployments.cli.deploy import deploy
from prefect_synth.deployments.cli.export import export
from prefect_synth.deployments.cli.fit import fit
from prefect_synth.deployments.cli.history import history
from prefect_synth.deployments.cli.init import init
from prefect_synth.deployments.cli.release import release
from prefect_synth.deployments.cli.rollback import rollback
from prefect_synth.deployments.cli.sample import sample
from prefect_synth.deployments.cli.score import score
from prefect_synth.deployments.cli.up import up
from prefect_synth.deployments.cli.verify import verify

app = typer.Typer(
    help="Checked, scheduled releases of synthetic tables from private ones.",
    epilog="Exit status: 0 done; 2 bad usage, spec or input; 3 the source failed validation, "
    "or the privacy budget is spent; 4 the gate refused; 5 the release waits for approval; "
    "1 anything else.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # Its tracebacks can show local variables, and so real rows.
)
app.command()(release)
app.command()(approve)
app.command()(demo)
app.command()(init)
app.command()(fit)
app.command()(sample)
app.command()(score)
app.command()(audit)
app.command()(history)
app.command()(verify)
app.command()(budget)
app.command()(rollback)
app.command()(export)
app.command()(up)
app.command()(deploy)
app.command()(benchmark)
