"""The `geo-rom` command: argument parsing and printing only.

Commands import the package inside their bodies, so that `--help` never waits for torch or VTK.
"""

import sys
import warnings

import typer

from geo_rom.cli.demo import demo
from geo_rom.cli.evaluate import evaluate
from geo_rom.cli.export import export
from geo_rom.cli.generate import generate
from geo_rom.cli.inspect import inspect, pack
from geo_rom.cli.optimize import optimize
from geo_rom.cli.plot import plot
from geo_rom.cli.predict import predict
from geo_rom.cli.report import report
from geo_rom.cli.study import study
from geo_rom.cli.sweep import sweep
from geo_rom.cli.train import train
from geo_rom.cli.view import view
from geo_rom.errors import DivergedError, InputError

app = typer.Typer(
    help="Surrogates of simulations on varying geometries, from a folder of mesh files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(train)
app.command()(evaluate)
app.command()(predict)
app.command()(plot)
app.command()(report)
app.command()(view)
app.command()(generate)
app.command()(study)
app.command()(inspect)
app.command()(pack)
app.command()(sweep)
app.command()(optimize)
app.command()(export)


@app.callback()
def _plain_warnings() -> None:
    warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    """Run a command. Bad input exits with status 2, and a diverged run with status 1."""
    try:
        app()
    except (InputError, DivergedError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
