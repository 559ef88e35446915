"""What the proxy counts. Without an `admin` address nobody could read it, so nothing is kept."""

from collections.abc import Mapping

from esfair.search.outcome import Outcome

Sample = tuple[str, Mapping[str, str], float]  # a series' name, labels and value


class Metrics:
    def become(self, process: str) -> None:
        """Count from now on as this process. Its replacement takes the same name, and goes on."""

    def search(self, outcome: Outcome) -> None:
        pass

    def unplaced_search(self, reason: str) -> None:
        """A search left plain whose policy cannot be known."""

    def added_latency(self, policy: str, seconds: float) -> None:
        pass

    def refusal(self, reason: str) -> None:
        pass

    def upstream_error(self, node: str, kind: str) -> None:
        pass

    def in_flight(self, requests: int) -> None:
        pass

    def reload(self, *, succeeded: bool) -> None:
        pass

    def decision_records(self, result: str, count: int) -> None:
        """`result` is `written`, `dropped`, or `delayed` for those whose first try failed."""

    def worker_restart(self) -> None:
        pass

    def samples(self) -> list[Sample]:
        """The sums over all processes. This reads files."""
        return []

    def page(self) -> bytes:
        """The sums over all processes, in Prometheus's text format."""
        return b""
