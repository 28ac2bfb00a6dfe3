import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from runner.records.device import DeviceInfo
from runner.records.files import FileRef, Files, content_hash
from runner.records.recipe import Array, FileFill, KernelStep, Program, Recipe, Source
from runner.records.result import Provenance
from runner.records.run import Outcome, Run
from runner.records.settings import Options
from runner.records.space import Axis, Branch, Plan, Space
from runner.store import open_store

NOBODY = 65534
_numbers = itertools.count()


class Make:
    """Records as the layers above would hand them to the store."""

    code = b"__global__ void scale(float* x) {}\n"
    provenance = Provenance(
        command="runner tile=8,16,32 -m",
        host="lab",
        git_commit="abc",
        git_dirty=True,
        versions={"nvcc": "13.0"},
    )
    device = DeviceInfo(
        device="cuda",
        name="H200",
        compute_capability=9.0,
        global_bytes=141 << 30,
        constant_bytes=65536,
        shared_bytes_per_block=232448,
        max_threads_per_block=1024,
        max_block=(1024, 1024, 64),
        max_grid=(2**31 - 1, 65535, 65535),
        warp_size=32,
        multiprocessors=132,
        l2_bytes=50 << 20,
        driver="580",
        attributes={"ecc": True},
    )

    def plan(self, tiles=(8, 16, 32), values=None, name=None, code=code, path="scale.cu", **recipe):
        source = FileRef(path, content_hash(code))
        data = FileRef("x.npy", content_hash(b"the data"))
        step = KernelStep(
            origin="scale.yaml",
            kernel="scale",
            source=Source(files=(source,)),
            grid=("1",),
            block=("1",),
        )
        array = Array(dtype="float32", shape=("n",), fill=FileFill(file=data))
        program = Program(origin="scale.yaml", arrays={"x": array}, steps=(step,))
        plain = Recipe(workload="scale", variant="basic", program=program, problem_params=("n",))
        branch = Branch(
            recipe=replace(plain, **recipe),
            values={"n": 100} | (values or {}),
            axes=(Axis(keys=("tile",), values=tuple((tile,) for tile in tiles)),),
        )
        files = Files({source.hash: code}, {source.hash: f"/lab/{path}", data.hash: "/lab/x.npy"})
        return Plan(Space(version=1, branches=(branch,), options=Options(name=name)), files)

    def outcomes(self, plan, times=(3.0, 1.0, 2.0), **run):
        started = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
        plain = Run(status="ok", started_at=started, device=self.device)
        return [
            Outcome(
                point=point,
                job=plan.space.job(point),
                run=replace(plain, **({"samples_ms": (ms * 2, ms, ms / 2)} | run)),
            )
            for point, ms in zip(plan.space.points(), times, strict=False)
        ]

    def sweep(self, store, plan=None, times=(3.0, 1.0, 2.0), **run):
        plan = plan or self.plan()
        return store.add(
            store.begin_sweep(plan, self.provenance), self.outcomes(plan, times, **run)
        )


@pytest.fixture(scope="session")
def make():
    return Make()


@pytest.fixture(scope="session")
def postgres_server():
    """The URL, without a database, of a server of our own."""
    pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL's server is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = NOBODY if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *args):
            command = [Path(found).resolve().with_name(program), "-D", f"{folder}/data", *args]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            os.chown(folder, user, -1)
        run(
            "initdb", "--no-sync", "--auth=trust", "--username=lab", "--encoding=UTF8", "--locale=C"
        )
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "--log", f"{folder}/log", "-o", options)
        yield f"postgresql://lab@127.0.0.1:{port}"
        run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def new_postgres_url(postgres_server):
    """Each call gives an empty schema, which is made much faster than a database."""
    import psycopg

    def new():
        schema = f"store{next(_numbers)}"
        with psycopg.connect(f"{postgres_server}/postgres") as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        return f"{postgres_server}/postgres?options=-csearch_path%3D{schema}"

    return new


@pytest.fixture
def path(tmp_path):
    return tmp_path / "experiments.db"


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, path):
    return str(path) if request.param == "sqlite" else request.getfixturevalue("new_postgres_url")()


@pytest.fixture
def store(target):
    with open_store(target, create=True) as opened:
        yield opened
