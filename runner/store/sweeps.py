"""Sweeps, and the plans from which they can be run again."""

import json
import os
from datetime import UTC, datetime

import msgspec
from sqlalchemy import and_, func, select

from runner.records.errors import RefusedError, nearest
from runner.records.files import Files
from runner.records.result import Provenance, SweepRow
from runner.records.space import Plan, Space
from runner.store.database import Database
from runner.store.passwords import without_passwords
from runner.store.tables import CODE, FILES, SWEEPS, view
from runner.store.values import is_id, json_text, printable, timestamp, unique_id

_ID_DIGITS = 18  # any number of this length fits in 64 bits
_SWEEPS = view("sweeps")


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
        "replay_of": None if replay_of is None else uid_of(database, replay_of),
        # Unlike msgspec's, this JSON gives back infinities and lone surrogates as they were.
        "space": json.dumps(msgspec.to_builtins(plan.space), separators=(",", ":")),
    }
    with database.writing():
        sweep_id = database.next_id(SWEEPS.c.sweep_id)
        database.insert(SWEEPS, [{"sweep_id": sweep_id, **row}])
        _keep_files(database, sweep_id, plan.files)
    return sweep_id


def _keep_files(database: Database, sweep_id: int, files: Files) -> None:
    kept = {digest: text for digest, text in files.contents.items() if digest not in files.unstored}
    for digest, content in kept.items():
        if not database.scalar(select(CODE.c.hash).where(CODE.c.hash == digest)):
            text = printable(content.decode(errors="replace"))
            exact = None if text.encode() == content else content
            database.insert(CODE, [{"hash": digest, "text": text, "content": exact}])
    places = {digest: os.fsencode(path) for digest, path in files.locations.items()}
    rows = [
        {"sweep_id": sweep_id, "hash": digest}
        | {"is_code": digest in kept, "location": places.get(digest)}
        for digest in kept.keys() | places.keys()
    ]
    database.insert(FILES, rows)


def finish(database: Database, sweep_id: int) -> None:
    with database.writing() as connection:
        require(database, sweep_id)
        now = timestamp(datetime.now(UTC))
        connection.execute(SWEEPS.update().filter_by(sweep_id=sweep_id).values(finished_at=now))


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
    query = (
        select(FILES.c.hash, FILES.c.location, CODE.c.text, CODE.c.content)
        .outerjoin(CODE, and_(CODE.c.hash == FILES.c.hash, FILES.c.is_code == 1))
        .where(FILES.c.sweep_id == sweep_id)
    )
    for digest, location, text, content in database.rows(query):
        if location is not None:
            files.locations[digest] = os.fsdecode(location)
        if text is not None:
            files.contents[digest] = text.encode() if content is None else content
    return Plan(space, files)


def find(database: Database, reference: str) -> int:
    """A number or `last` is read as such before it is read as a name."""
    latest = select(func.max(SWEEPS.c.sweep_id))
    last = database.scalar(latest)
    if last is None:
        raise RefusedError(f"{database.location} holds no sweeps yet")
    if reference == "last":
        return int(last)
    numbered = reference.isdecimal() and len(reference) <= _ID_DIGITS
    if numbered and database.scalar(latest.where(SWEEPS.c.sweep_id == int(reference))):
        return int(reference)
    name = printable(reference)
    if named := database.scalar(latest.where(SWEEPS.c.name == name)):
        return int(named)
    names = database.rows(select(SWEEPS.c.name).where(SWEEPS.c.name.is_not(None)).distinct())
    by_name = nearest(name, ["last", *(n for (n,) in names)])
    hint = f"The last is {last}." if numbered else f"{by_name} An id works too: the last is {last}."
    raise RefusedError(f"{database.location} has no sweep '{name}'. {hint}")


def row_of(database: Database, sweep_id: int) -> SweepRow:
    (row,) = database.rows(select(_SWEEPS).where(_SWEEPS.c.sweep_id == sweep_id))
    fields = row._asdict()
    fields["versions"] = json.loads(fields["versions"])
    return msgspec.convert(fields, SweepRow, strict=False)


def uid_of(database: Database, sweep_id: int) -> str:
    return str(_column(database, sweep_id, "uid"))


def original_of(database: Database, sweep_id: int) -> int | None:
    """The sweep that this one replays, if it is a replay."""
    if (uid := _column(database, sweep_id, "replay_of")) is None:
        return None
    if found := database.scalar(select(SWEEPS.c.sweep_id).where(SWEEPS.c.uid == uid)):
        return int(found)
    raise RefusedError(f"sweep {sweep_id} replays a sweep that {database.location} does not have")


def require(database: Database, sweep_id: int) -> None:
    _column(database, sweep_id, "sweep_id")


def _column(database: Database, sweep_id: int, column: str) -> object:
    query = select(SWEEPS.c[column]).where(SWEEPS.c.sweep_id == sweep_id)
    if not (is_id(sweep_id) and (found := database.rows(query))):
        raise RefusedError(f"{database.location} has no sweep {sweep_id}")
    return found[0][0]
