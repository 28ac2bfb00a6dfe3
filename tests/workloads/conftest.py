import pytest

from runner.records.errors import RefusedError


@pytest.fixture
def paired():
    """Makes the overrides that sweep some axes in step."""

    def overrides(**axes):
        values = [f"{key}={','.join(map(str, each))}" for key, each in axes.items()]
        return [*values, f"paired=[{','.join(axes)}]"]

    return overrides


@pytest.fixture
def assert_ok():
    def check(results, count):
        assert [(r.variant, r.params, r.message) for r in results if r.status != "ok"] == []
        assert len(results) == count

    return check


@pytest.fixture
def assert_case_refused(sweep, write):
    def check(workload, files, cause):
        for name, text in files.items():
            write(f"case/{name}", text)
        with pytest.raises(RefusedError, match=cause):
            sweep(f"workload={workload}", "data=case", "device=cpu")

    return check
