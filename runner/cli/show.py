"""`show`: all that is known of one run."""

from argparse import ArgumentParser, Namespace

from runner.cli.arguments import positive
from runner.cli.commands import OK
from runner.cli.output import emit, say
from runner.report.details import DETAILS_COLUMNS, details_lines, details_row
from runner.store import open_store


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=positive, help="its id, as 'runs' lists them")


def run(arguments: Namespace) -> int:
    with open_store(arguments.db, create=False, remark=say) as store:
        details = store.details(arguments.run)
    rows = [details_row(details)]
    emit(arguments.format, DETAILS_COLUMNS, rows, lambda screen: details_lines(details, screen))
    return OK
