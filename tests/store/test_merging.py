from pathlib import Path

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
