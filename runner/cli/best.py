"""`best`: the fastest correct run of each problem on each device."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import astuple

from runner.cli.commands import OK
from runner.cli.output import emit, say
from runner.report.history import RESULT_COLUMNS, best_table
from runner.store import open_store


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--workload", metavar="NAME", help="only this workload")


def run(arguments: Namespace) -> int:
    with open_store(arguments.db, create=False, remark=say) as store:
        results = store.best(workload=arguments.workload)
    rows = map(astuple, results)
    emit(arguments.format, RESULT_COLUMNS, rows, lambda screen: best_table(results, screen))
    if not results:
        say(f"no run{f' of {arguments.workload!r}' if arguments.workload else ''} is ok yet")
    return OK
