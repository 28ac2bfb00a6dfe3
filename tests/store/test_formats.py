"""Stores as each released format wrote them. docs/store.md says how one is made."""

import shutil
from pathlib import Path

import pytest

from runner import api
from runner.store import open_store
from runner.store.version import REVISIONS


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_store_of_each_format_is_read_replayed_and_added_to(revision, folder, remarks):
    shutil.copy(Path(__file__).with_name("formats") / f"{revision}.db", "experiments.db")

    with open_store(None, create=False) as store:
        runs = store.results(sweep_id=store.sweep_id("fixture"))
        details = store.details(store.best("saxpy")[0].run_id)
    _, replayed = api.replay("fixture", None, "test", remarks)

    assert [(run.params["block"], run.status) for run in runs] == [
        (64, "ok"),
        (128, "ok"),
        (2048, "skipped"),
    ]
    assert len(details.samples_ms) == details.result.samples >= 10
    assert {source.path for source in details.sources} == {"saxpy.cu", "saxpy.py"}
    assert [pair.output for pair in replayed.pairs] == ["identical", "identical", None]
    assert all(pair.before.job_hash == pair.after.job_hash for pair in replayed.pairs)
