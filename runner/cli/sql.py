"""`sql`: one read-only query of the store."""

import itertools
from argparse import ArgumentParser, Namespace

from runner.cli.commands import OK, PROGRAM
from runner.cli.output import emit, say
from runner.records.errors import RefusedError
from runner.records.result import Rows
from runner.report.table import Screen, column_of, table
from runner.store import answering

MOST_TABLE_ROWS = 1_000_000  # a table is laid out in memory; CSV and JSON are streamed

_EPILOG = f"""\
views: results, best, parameters, metrics, timings, sources, devices, sweeps

examples:
  {PROGRAM} sql "SELECT variant, tile, checksum, median_ms FROM results"
  {PROGRAM} sql "SELECT * FROM best" --format csv"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="one SELECT statement, in quotes")
    parser.epilog = _EPILOG


def run(arguments: Namespace) -> int:
    with answering(arguments.db, arguments.query, say) as answer:
        emit(arguments.format, answer.columns, answer.rows, lambda screen: _table(answer, screen))
    return OK


def _table(answer: Rows, screen: Screen) -> list[str]:
    rows = list(itertools.islice(answer.rows, MOST_TABLE_ROWS + 1))
    if len(rows) > MOST_TABLE_ROWS:
        raise RefusedError(
            f"a table may have {MOST_TABLE_ROWS:,} rows. Add a LIMIT, or use --format csv"
        )
    columns = [
        column_of(name, [row[index] for row in rows], prose=True)
        for index, name in enumerate(answer.columns)
    ]
    return table(columns, screen)
