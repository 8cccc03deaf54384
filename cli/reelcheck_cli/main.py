"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import io
import sys

import typer

from reelcheck.errors import PausedError, ReelcheckError
from reelcheck_cli.commands.check import check
from reelcheck_cli.commands.compare import compare
from reelcheck_cli.commands.export import export, score
from reelcheck_cli.commands.plan import plan
from reelcheck_cli.commands.questions import questions
from reelcheck_cli.commands.report import report
from reelcheck_cli.commands.run import run
from reelcheck_cli.commands.try_keys import try_keys
from reelcheck_cli.commands.unpack import unpack
from reelcheck_cli.commands.verify import verify

app = typer.Typer(
    help="Evaluate video-language models, and check which of their answers can be trusted.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


app.command()(run)
app.command()(plan)
app.command("try")(try_keys)
for command in (check, report, compare, export, score, verify, questions, unpack):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr already does
    try:
        app()
    except ReelcheckError as error:
        print(
            f"{'paused' if isinstance(error, PausedError) else 'error'}: {error}", file=sys.stderr
        )
        sys.exit(error.exit_code)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}; this command needs Reelcheck's `run` extra")
