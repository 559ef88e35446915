"""What the file and its certificates show without a cluster."""

import ssl
from collections.abc import Iterator

from esfair.cluster.inspection.findings import Finding
from esfair.policy.config import Config, Listen, Upstream
from esfair.policy.policy import Policy


def settings_findings(policy: Policy) -> Iterator[Finding]:
    rescorer = policy.rescorer
    if policy.window == 1:
        yield Finding("error", "The window holds one hit, so no hit can move: raise `window`.")
    elif why := rescorer.why_idle(policy.k):
        yield Finding("error", why)
    if policy.sorted == "reorder" and rescorer.needs_scores:
        yield Finding(
            "warning",
            f"`sorted: reorder` has no effect: `{rescorer.name}` needs scores, so searches sorted "
            "by a field are skipped.",
        )
    if policy.mode == "shadow":
        yield Finding(
            "note",
            "`mode: shadow`: clients get the cluster's own order, and esfair only reports what "
            "it would change.",
        )


def file_findings(config: Config) -> Iterator[Finding]:
    if not config.policies:
        yield Finding("warning", "There are no policies, so every search passes through.")
    if ca_file := config.upstream.ca_file:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca_file)
        except OSError as error:
            yield _unloadable(f"`upstream.ca_file` ({ca_file})", error, "a PEM certificate")
    yield from _own_certificate("upstream", config.upstream)
    yield from _own_certificate("listen", config.listen)


def _own_certificate(side: str, endpoint: Upstream | Listen) -> Iterator[Finding]:
    if endpoint.cert_file is None:
        return
    try:
        # Without a password, OpenSSL stops to ask for one if the key is encrypted.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
            endpoint.cert_file, endpoint.key_file, password=""
        )
    except OSError as error:
        files = f"`{side}.cert_file` ({endpoint.cert_file})"
        if endpoint.key_file:
            files += f" with `{side}.key_file` ({endpoint.key_file})"
        yield _unloadable(files, error, "a PEM certificate and its own, unencrypted key")


def _unloadable(files: str, error: OSError, needed: str) -> Finding:
    problem = f"expected {needed}" if isinstance(error, ssl.SSLError) else error.strerror
    return Finding("error", f"Cannot load {files}: {problem}.")
