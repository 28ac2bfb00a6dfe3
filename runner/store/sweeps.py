"""Sweeps, and the plans from which they can be run again."""

import json
import os
from datetime import UTC, datetime

import msgspec

from runner.records.errors import RefusedError, nearest
from runner.records.files import Files
from runner.records.result import Provenance, SweepRow
from runner.records.space import Plan, Space
from runner.store.database import Database
from runner.store.passwords import without_passwords
from runner.store.values import is_id, json_text, printable, timestamp, unique_id
from runner.store.views import VIEWS

_ID_DIGITS = 18  # any number of this length fits in 64 bits


def begin(database: Database, plan: Plan, provenance: Provenance, replay_of: int | None) -> int:
    row = {
        "uid": unique_id(),
        "name": plan.space.options.name,
        "started_at": timestamp(datetime.now(UTC)),
        "command": without_passwords(provenance.command),
        "host": provenance.host,
        "git_commit": provenance.git_commit,
        "git_dirty": provenance.git_dirty,
        "versions": json_text(provenance.versions),
        "imported": False,
        "replay_of": None if replay_of is None else _column(database, replay_of, "uid"),
        # Unlike msgspec's, this JSON gives back infinities and lone surrogates as they were.
        "space": json.dumps(msgspec.to_builtins(plan.space), separators=(",", ":")),
    }
    with database.writing():
        sweep_id = database.next_id("stored_sweeps", "sweep_id")
        database.insert("stored_sweeps", [{"sweep_id": sweep_id, **row}])
        _keep_files(database, sweep_id, plan.files)
    return sweep_id


def _keep_files(database: Database, sweep_id: int, files: Files) -> None:
    for digest, content in files.contents.items():
        if not database.execute("SELECT 1 FROM stored_code WHERE hash = ?", digest):
            text = printable(content.decode(errors="replace"))
            exact = None if text.encode() == content else content
            database.insert("stored_code", [{"hash": digest, "text": text, "content": exact}])
    places = {digest: os.fsencode(path) for digest, path in files.locations.items()}
    database.append(
        "stored_files",
        ("sweep_id", "hash", "is_code", "location"),
        [
            (sweep_id, digest, int(digest in files.contents), places.get(digest))
            for digest in files.contents.keys() | places.keys()
        ],
    )


def finish(database: Database, sweep_id: int) -> None:
    require(database, sweep_id)
    with database.writing():
        now = timestamp(datetime.now(UTC))
        database.execute(
            "UPDATE stored_sweeps SET finished_at = ? WHERE sweep_id = ?", now, sweep_id
        )


def plan_of(database: Database, sweep_id: int) -> Plan:
    stored = _column(database, sweep_id, "space")
    if stored is None:
        raise RefusedError(f"sweep {sweep_id} was imported without its jobs, so it cannot be run")
    try:
        space = msgspec.convert(json.loads(str(stored)), Space)
    except msgspec.ValidationError as error:
        raise RefusedError(
            f"this version cannot read the jobs of sweep {sweep_id}: {error}"
        ) from None
    files = Files()
    for digest, location, text, content in database.execute(
        "SELECT f.hash, f.location, c.text, c.content FROM stored_files f "
        "LEFT JOIN stored_code c ON c.hash = f.hash AND f.is_code = 1 WHERE f.sweep_id = ?",
        sweep_id,
    ):
        if location is not None:
            files.locations[digest] = os.fsdecode(location)
        if text is not None:
            files.contents[digest] = text.encode() if content is None else content
    return Plan(space, files)


def find(database: Database, reference: str) -> int:
    """A number or `last` is read as such before it is read as a name."""
    ((last,),) = database.execute("SELECT MAX(sweep_id) FROM stored_sweeps")
    if last is None:
        raise RefusedError(f"{database.location} holds no sweeps yet")
    if reference == "last":
        return int(last)
    numbered = reference.isdecimal() and len(reference) <= _ID_DIGITS
    by_id = "SELECT 1 FROM stored_sweeps WHERE sweep_id = ?"
    if numbered and database.execute(by_id, int(reference)):
        return int(reference)
    name = printable(reference)
    ((named,),) = database.execute("SELECT MAX(sweep_id) FROM stored_sweeps WHERE name = ?", name)
    if named is not None:
        return int(named)
    names = database.execute("SELECT DISTINCT name FROM stored_sweeps WHERE name IS NOT NULL")
    hint = f"The last is {last}." if numbered else nearest(name, ["last", *(n for (n,) in names)])
    raise RefusedError(f"{database.location} has no sweep '{name}'. {hint}")


def row_of(database: Database, sweep_id: int) -> SweepRow:
    (row,) = database.execute("SELECT * FROM sweeps WHERE sweep_id = ?", sweep_id)
    fields = dict(zip(VIEWS["sweeps"].columns, row, strict=True))
    fields["versions"] = json.loads(fields["versions"])
    return msgspec.convert(fields, SweepRow, strict=False)


def require(database: Database, sweep_id: int) -> None:
    _column(database, sweep_id, "sweep_id")


def _column(database: Database, sweep_id: int, column: str) -> object:
    statement = f"SELECT {column} FROM stored_sweeps WHERE sweep_id = ?"
    if not (is_id(sweep_id) and (found := database.execute(statement, sweep_id))):
        raise RefusedError(f"{database.location} has no sweep {sweep_id}")
    return found[0][0]
