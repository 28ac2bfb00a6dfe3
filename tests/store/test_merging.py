from pathlib import Path

import pytest

from runner.cli.main import main
from runner.store import open_store

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy" / "saxpy.yaml"


def test_a_sweep_passes_through_either_database_unchanged(store, tmp_path):
    first, last = str(tmp_path / "first.db"), str(tmp_path / "last.db")
    main([str(SAXPY), "n=100", "device=cpu", "--db", first])

    with open_store(first, create=False) as source, open_store(last, create=True) as end:
        tallies = [store.merge(source), store.merge(source), end.merge(store)]

        assert [(tally.added, tally.known) for tally in tallies] == [(1, 0), (0, 1), (1, 0)]
        assert end.results() == source.results()
        assert end.plan_of(1) == source.plan_of(1)
        assert list(store.portable_runs()) == list(source.portable_runs())


@pytest.mark.parametrize("first_copy", ["a store", "a file of runs"])
def test_a_later_copy_of_a_sweep_completes_an_earlier_one(store, tmp_path, make, first_copy):
    with open_store(str(tmp_path / "theirs.db"), create=True) as source:
        make.sweep(source)
        if first_copy == "a store":
            store.merge(source)
            assert store.sweep(1).unfinished
        else:
            store.add_portable(list(source.portable_runs()), "runs", "import runs.csv")
            assert not store.sweep(1).unfinished
        (finalist, *_) = make.outcomes(make.plan(), status="wrong", samples_ms=())
        source.replace({2: finalist.run})
        source.finish_sweep(1)

        assert store.merge(source).added == 0
        assert list(store.portable_runs()) == list(source.portable_runs())
        assert store.plan_of(1) == source.plan_of(1)
        assert list(store.points_of(1)) == list(source.points_of(1))
        assert store.sweep(1).finished_at


def test_an_exported_sweep_is_the_last_although_it_reused_runs(store, tmp_path, make):
    with open_store(str(tmp_path / "theirs.db"), create=True) as source:
        make.sweep(source)
        sweep_id = source.begin_sweep(make.plan(name="reusing"), make.provenance)
        source.reuse(sweep_id, [((0, 1), 2)])
        store.merge(source, sweep_id)

    assert store.sweep_id("last") == store.sweep_id("reusing")
    assert [run.tile for run in store.results(store.sweep_id("last"))] == [16]
