"""A real cluster of a manager and a data-only node, for the tests and the benchmark."""

from contextlib import contextmanager
from dataclasses import dataclass

from esfair.demo.client import Client
from esfair.demo.opensearch import DEFAULT_VERSION, LocalNode, launched_node
from integration.support.nginx import free_port

NAMES = "manager", "spare"
# With its quick compiler alone, Java starts sooner.
_JAVA_OPTIONS = "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1"


@dataclass
class TwoNodes:
    """Both hold data. The cluster outlives the spare, which has no vote."""

    urls: list[str]
    spare: LocalNode

    def wait_until_whole(self):
        conditions = "wait_for_nodes=2&wait_for_status=green&wait_for_no_relocating_shards=true"
        Client(self.urls[0]).send("GET", f"/_cluster/health?{conditions}&timeout=100s")

    def restart_spare(self):
        self.spare.launch()
        self.spare.wait_for_url()
        self.wait_until_whole()


@contextmanager
def two_nodes(version=DEFAULT_VERSION):
    port = free_port()
    shared = {
        "discovery.type": "zen",
        # The manager too, or it would look for peers on this machine's default ports.
        "discovery.seed_hosts": f"127.0.0.1:{port}",
        # Copies then take turns, where they would otherwise be chosen by their speed.
        "cluster.routing.use_adaptive_replica_selection": "false",
    }
    manager = {"transport.port": str(port), "cluster.initial_cluster_manager_nodes": NAMES[0]}

    def node(name, settings):
        return launched_node(version, _JAVA_OPTIONS, {**shared, "node.name": name, **settings})

    with node(NAMES[0], manager) as first, node(NAMES[1], {"node.roles": "data"}) as spare:
        cluster = TwoNodes([first.wait_for_url(), spare.wait_for_url()], spare)
        cluster.wait_until_whole()
        yield cluster
