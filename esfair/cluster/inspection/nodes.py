"""Whether each node in the file can be reached, and accepts the credentials."""

from esfair.cluster.caller import Caller
from esfair.cluster.inspection.findings import Finding, Level
from esfair.cluster.inspection.questions import Target, UnansweredError
from esfair.cluster.node import Headers
from esfair.cluster.upstream import Upstream, UpstreamError
from esfair.policy import config


async def usable_nodes(
    settings: config.Upstream, headers: Headers
) -> tuple[list[str], list[Finding]]:
    usable, findings = [], []
    for url in settings.urls:
        level, text = await _greet(settings.model_copy(update={"urls": (url,)}), headers)
        findings.append(Finding(level, f"{url}: {text}"))
        if level != "error":
            usable.append(url)
    return usable, findings


async def _greet(node: config.Upstream, headers: Headers) -> tuple[Level, str]:
    try:
        async with Upstream(node) as upstream:
            version = (await Target(Caller(upstream, headers), "").ask("")).get("version")
    except OSError:
        return "error", "Cannot connect until the certificates above can be loaded."
    except UpstreamError as error:
        return "error", f"{error}. Check `upstream`, or use --offline to check the file alone."
    except UnansweredError as error:
        if error.status != 200:
            return _refused(error, has_credentials="Authorization" in headers)
        version = None
    if not isinstance(version, dict):
        return "error", "This server is not Elasticsearch or OpenSearch. Check `upstream`."
    product = "OpenSearch" if version.get("distribution") == "opensearch" else "Elasticsearch"
    return "note", f"{product} {version.get('number')}."


def _refused(error: UnansweredError, *, has_credentials: bool) -> tuple[Level, str]:
    if error.status == 403:  # `GET /` takes a privilege that readers often lack
        return "note", f"Reachable. Skipped its version: {error}"
    if error.status != 401:
        return "error", f"Check `upstream`: to `GET /`, {error}"
    problem = "refused these credentials" if has_credentials else "needs credentials"
    return "error", f"The cluster {problem} (401). Use --user NAME, or set ESFAIR_AUTHORIZATION."
