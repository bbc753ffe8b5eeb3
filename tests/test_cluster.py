"""`--scheduler`, on a real Dask scheduler and worker processes on loopback."""

import os
import socket
import threading
from pathlib import Path

import pytest
from own_models import Slow
from test_enumeration import FRAME, scores

from fsl_duck import FslDuckError, Warehouse
from fsl_duck.enumeration import cluster as clusters
from fsl_duck.enumeration import plan

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    marker = tmp_path_factory.mktemp("cluster") / "die"
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"DIE_ONCE": str(marker)}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield started.scheduler_address, client, marker


def test_a_cluster_gives_the_values_of_a_local_run(cluster, warehouse, monkeypatch):
    address, _, marker = cluster
    monkeypatch.setattr(plan, "LARGEST_TASK", 16)
    marker.write_text(str(os.getpid()))
    warehouse.enumerate(FRAME, ["knn", Slow()], scheduler=address)
    assert not marker.exists(), "a worker was killed on the way"
    local = Warehouse("local.duckdb")
    local.enumerate(FRAME, ["knn", Slow()], jobs=1)
    assert scores(warehouse) == scores(local)


def test_a_worker_with_another_scikit_learn_is_refused(cluster, warehouse):
    address, client, _ = cluster
    client.wait_for_workers(2)
    client.run(lambda: setattr(__import__("sklearn"), "__version__", "0.1"))
    try:
        with pytest.raises(FslDuckError, match="No worker at"):
            warehouse.enumerate(FRAME, "nb", scheduler=address)
    finally:
        version = __import__("sklearn").__version__
        client.run(lambda: setattr(__import__("sklearn"), "__version__", version))
    assert not Path(warehouse.path).exists()


def test_a_mismatched_worker_is_left_out_and_the_run_goes_on(cluster, warehouse, capsys):
    address, client, _ = cluster
    client.wait_for_workers(2)
    odd = [next(iter(client.nthreads()))]
    version = __import__("sklearn").__version__
    client.run(lambda: setattr(__import__("sklearn"), "__version__", "0.1"), workers=odd)
    try:
        assert warehouse.enumerate(FRAME, "nb", scheduler=address)["n_scored"].item() == 127
    finally:
        client.run(lambda: setattr(__import__("sklearn"), "__version__", version))
    assert f"Leaving out the worker {odd[0]}" in capsys.readouterr().err
    assert "0.1," not in "".join(warehouse.sql("from chunks")["environment"])


def test_the_table_is_sent_once_and_a_run_outlives_all_its_workers(warehouse, monkeypatch, capsys):
    monkeypatch.setattr(plan, "LARGEST_TASK", 8)
    monkeypatch.setattr(clusters, "_RECOUNT_SECONDS", 0.0)
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, **options, protocol="tcp"
    ) as own:
        sent, submit = [], distributed.Client.submit

        def watch(client, task, *arguments, **keywords):
            sent.append(any(isinstance(each, bytes) for each in arguments))
            if len(sent) == 5:
                own.scale(0)
                threading.Timer(1.5, own.scale, [1]).start()
            return submit(client, task, *arguments, **keywords)

        monkeypatch.setattr(distributed.Client, "submit", watch)
        warehouse.enumerate(FRAME, "nb", scheduler=own.scheduler_address)
    assert sum(sent) == 1 < len(sent)
    assert "has no worker to use" in capsys.readouterr().err
    assert warehouse.verify()["status"].item() == "ok"


def test_an_unreachable_scheduler_is_explained(cli, monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        said = cli("enumerate", "iris", "--model", "nb", "--scheduler", address, fails=True)
    assert "Could not reach a Dask scheduler" in said
