import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from runner.records.errors import RefusedError
from runner.store import open_store

WRITES = [
    "DELETE FROM stored_timings",
    "UPDATE stored_runs SET median_ms = 0",
    "WITH x AS (SELECT 1) INSERT INTO stored_metrics SELECT 1, 'x', 1 FROM x",
    "WITH x AS (DELETE FROM stored_timings RETURNING 1) SELECT * FROM x",
    "SELECT 1; COMMIT; DELETE FROM stored_timings",
    "SELECT * INTO copied FROM results",
    "DROP VIEW best",
    "CREATE TEMP TABLE t (x INTEGER)",
    "UPDATE sqlite_master SET sql = ''",
    "PRAGMA query_only = OFF",
    "PRAGMA journal_mode = WAL",
    "PRAGMA user_version = 7",
    "VACUUM",
    "VACUUM INTO 'copy.db'",
    "ATTACH 'other.db' AS other",
    "ANALYZE",
    "BEGIN EXCLUSIVE",
]


def test_a_query_cannot_write(store, make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make.sweep(store)
    before = store.details(1), {file: file.read_bytes() for file in tmp_path.iterdir()}
    for text in WRITES:
        with pytest.raises(RefusedError):
            list(store.sql(text).rows)
    assert (store.details(1), {file: file.read_bytes() for file in tmp_path.iterdir()}) == before
    assert len(make.sweep(store)) == 3


def test_a_query_may_be_typed_as_people_type_it(store, make):
    make.sweep(store)
    answer = store.sql("-- fastest?\nselect tile, median_ms from best where variant like 'b%';\n")
    assert (answer.columns, list(answer.rows)) == (("tile", "median_ms"), [(16, 1.0)])
    assert store.sql("SELECT tile FROM results WHERE tile < 0").columns == ("tile",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SELECT * FROM result", "Did you mean 'results'"),
        ("SELECT * FROM runs", "'?results"),
        ("SELECT median FROM results", "Did you mean 'median_ms'"),
        ("SELECT r.varient FROM results r", "Did you mean 'variant'"),
        ("SELECT n FROM results", "'n' is a parameter"),
        ("SELEC 1", "syntax error"),
        ("", "empty|syntax error"),
        ("SELECT \0\udcff", "token|syntax error"),
    ],
)
def test_a_mistake_is_refused_with_the_nearest_names(store, make, text, words):
    make.sweep(store)
    with pytest.raises(RefusedError, match=words):
        store.sql(text)


def test_an_endless_answer_is_streamed(store):
    rows = store.sql(
        "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT i FROM c"
    ).rows
    assert [next(rows) for _ in range(2500)] == [(i + 1,) for i in range(2500)]


def test_ctrl_c_ends_an_endless_query(path):
    endless = "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT MAX(i) FROM c"
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with open_store(str(path), create=True) as store:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            store.sql(endless)
    signal.signal(signal.SIGINT, before)


def test_sqlite_answers_with_json_and_pragmas_and_is_then_free(path, make):
    with open_store(str(path), create=True) as store:
        make.sweep(store)
        keys = store.sql("SELECT key FROM best, json_each(params)").rows
        with closing(sqlite3.connect(path, timeout=0)) as other:
            other.execute("BEGIN EXCLUSIVE")
        assert list(keys) == [("n",), ("tile",)]
        assert list(store.sql("PRAGMA integrity_check").rows) == [("ok",)]
        assert list(store.sql("SELECT COUNT(*) FROM pragma_table_info('timings')").rows) == [(3,)]
        assert list(store.sql("SELECT CAST(x'ff' AS TEXT)").rows) == [("\ufffd",)]


def test_a_query_loads_no_heavy_library(path):
    script = (
        "import sys; from runner.store import answering\n"
        "with answering(sys.argv[1], 'SELECT * FROM best', print) as answer: list(answer.rows)\n"
        "print(*{'numpy', 'hydra', 'alembic', 'sqlalchemy', 'psycopg'} & set(sys.modules))"
    )
    with open_store(str(path), create=True):
        assert subprocess.check_output([sys.executable, "-c", script, path]).split() == []
