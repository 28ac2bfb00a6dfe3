"""`replay`: a stored sweep again, from its stored sources, as a new sweep."""

from argparse import ArgumentParser, Namespace

from runner import api
from runner.api.progress import Narrator
from runner.cli.commands import FAILED, OK
from runner.cli.compare import show
from runner.cli.resume import configure as configure_resume
from runner.cli.sweep import exit_status


def configure(parser: ArgumentParser) -> None:
    configure_resume(parser)


def run(arguments: Namespace) -> int:
    with Narrator() as narrator:
        summary, comparison = api.replay(
            arguments.sweep, arguments.db, arguments.command_line, narrator, arguments.trust
        )
    show(comparison, arguments.format)
    differs = any(pair.output == "different" for pair in comparison.pairs)
    return exit_status(summary) or (FAILED if differs or not comparison.pairs else OK)
