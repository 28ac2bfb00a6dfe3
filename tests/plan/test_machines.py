import pytest

from runner.plan import Request, plan
from runner.records.cluster import Scheduler
from runner.records.errors import RefusedError


def options(*overrides):
    return plan(Request(overrides=("variant=basic", *overrides))).space.options


@pytest.mark.parametrize(
    ("typed", "gpus"),
    [
        ("all", "all"),
        ("[0,2]", (0, 2)),
        ("0,2", (0, 2)),
        ("0", (0,)),
        ("1,1", (1,)),
        ("null", None),
    ],
)
def test_gpus_are_one_list_however_they_are_typed(folder, typed, gpus):
    assert options(f"gpus={typed}").gpus == gpus


def test_an_address_is_typed_or_named_in_a_file(write):
    write("conf/cluster/lab.yaml", "address: tls://lab:8786\nwait: 5")

    assert options("cluster=127.0.0.1:8786").cluster == Scheduler(address="127.0.0.1:8786")
    assert options("cluster=lab").cluster == Scheduler(address="tls://lab:8786", wait=5)


def test_slurm_settings_are_laid_over_one_another(write):
    write("conf/cluster/slurm.yaml", "account: 1234\nqueue: short\njobs: 2")
    write("conf/cluster/big.yaml", "defaults: [slurm]\njobs: 16\nqueue: long")
    write("conf/config.yaml", "defaults: [cluster: big]")

    big, plain = options("cluster.queue=gpu").cluster, options("cluster.cores=2", "cluster=slurm")

    assert (big.account, big.jobs, big.queue, big.cores) == ("1234", 16, "gpu", 8)
    assert (plain.cluster.jobs, plain.cluster.queue, plain.cluster.cores) == (2, "short", 2)
    assert options("cluster=null").cluster is options("~cluster").cluster is None


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("gpus=-1", "expected 'all', or the numbers of GPUs"),
        ("gpus=true", "expected 'all', or the numbers of GPUs"),
        ("gpus=[]", "expected 'all', or the numbers of GPUs"),
        ("cluster=slurn", "Did you mean 'slurm'"),
        ("cluster=inproc://x:1", "an address has the form tcp://HOST:PORT"),
        ("cluster=tcp://me:secret@host:1", "tls://HOST:PORT$"),
        ("cluster=host:99999", "an address has the form"),
        ("cluster.jobs=2", "say which cluster"),
        ("cluster=slurm cluster.qeue=gpu", "Did you mean 'queue'"),
        ("cluster=slurm cluster.jobs=0", "cluster.jobs: cannot be 0"),
        ("cluster=slurm cluster.memory=32", "a size with its unit"),
        ("cluster=slurm cluster.setup=missing.sh", "there is no file 'missing.sh'"),
        ("cluster=slurm cluster.queue=a\nb", "one line of text"),
        ("cluster=host:1 cluster.tls_key=k", "unknown key 'tls_key'"),
    ],
)
def test_mistakes_are_refused(folder, typed, message):
    with pytest.raises(RefusedError, match=message):
        options(*typed.split(" "))
