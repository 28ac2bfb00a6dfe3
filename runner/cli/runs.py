"""`runs`: the latest runs in the store."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from msgspec.structs import astuple

from runner.cli.arguments import positive
from runner.cli.commands import OK
from runner.cli.output import emit, say
from runner.records.errors import Status
from runner.report.history import RESULT_COLUMNS, runs_table
from runner.store import open_store

DEFAULT_LIMIT = 20


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--sweep", metavar="SWEEP", help="all the runs of one sweep: its id, its name or 'last'")
    add("--workload", metavar="NAME", help="only runs of this workload")
    add("--variant", metavar="NAME", help="only runs of this variant")
    statuses = get_args(Status)
    add("--status", metavar="STATUS", choices=statuses, help=f"only one of {', '.join(statuses)}")
    add("--limit", metavar="N", type=positive, help=f"the latest N (default: {DEFAULT_LIMIT})")


def run(arguments: Namespace) -> int:
    limit = arguments.limit or (None if arguments.sweep else DEFAULT_LIMIT)
    with open_store(arguments.db, create=False, remark=say) as store:
        results = store.results(
            sweep_id=store.sweep_id(arguments.sweep) if arguments.sweep else None,
            workload=arguments.workload,
            variant=arguments.variant,
            status=arguments.status,
            limit=limit,
        )
        where = {"variant": arguments.variant}
        for hint in () if results else store.unknown_names(arguments.workload, where):
            say(hint)
    rows = map(astuple, results)
    emit(arguments.format, RESULT_COLUMNS, rows, lambda screen: runs_table(results, screen))
    if not results:
        say("no runs match")
    elif arguments.limit is None and len(results) == limit:
        say(f"these are the latest {limit} runs: --limit N shows more")
    return OK
