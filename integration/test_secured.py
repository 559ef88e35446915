"""A cluster behind a real nginx that does TLS, authentication and a path prefix."""

import base64
import ssl

import pytest
import trustme

from integration.support.nginx import nginx
from integration.support.oracle import expected_response
from integration.support.people import by_merit, fair_policy, is_woman
from integration.support.web import Web, ids

QUERY = {"query": by_merit()}
BASIC = "Basic " + base64.b64encode(b"reader:secret-password").decode()
CREDENTIALS = [BASIC, "ApiKey secret-key", "Bearer secret-token"]
SIGNED = "AWS4-HMAC-SHA256 Credential=secret-id/20270101/r/es/aws4_request, Signature=0"
POLICIES = {"people": fair_policy(["t-people", "t-forbidden"])}
ROLES = f"""map $http_authorization $role {{
    default none; "~^AWS4" unsigned; {" ".join(f'"{c}" reader;' for c in CREDENTIALS)}
}}"""
GATEWAY = """
    ssl_certificate {folder}/server.pem; ssl_certificate_key {folder}/server.pem;
    ssl_client_certificate {folder}/ca.pem; ssl_verify_client {verify};
    default_type application/json;
    add_header WWW-Authenticate 'Basic realm="search"' always;
    if ($role = none) {{ return 401 '{{"error": "who are you"}}'; }}
    if ($role = unsigned) {{ return 403 '{{"message": "signature mismatch"}}'; }}
    if ($uri ~ t-forbidden) {{ return 403 '{{"error": "not for you"}}'; }}
    if ($uri !~ "/(_search|_msearch|_field_caps|_count)$") {{ return 403 '{{"error": "no"}}'; }}
    location /search/ {{ proxy_pass {cluster}/; proxy_set_header Authorization ""; }}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "server.pem"
    )
    client = authority.issue_cert("proxy.example")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    client.private_key_pem.write_to_path(folder / "client.key")
    return folder


def gateway(folder, cluster, verify):
    return nginx(GATEWAY.format(folder=folder, cluster=cluster.url, verify=verify), ROLES, "ssl")


@pytest.fixture(scope="module")
def upstream(folder, cluster, make_index):
    make_index("t-people", aliases=["t-alias"], shards=2)
    with gateway(folder, cluster, "off") as (port, _):
        yield {"url": f"https://127.0.0.1:{port}/search", "ca_file": str(folder / "ca.pem")}


@pytest.fixture(scope="module")
def proxy(start_proxy, upstream):
    return start_proxy(POLICIES, upstream)


@pytest.fixture(scope="module")
def fair_ids(upstream, cluster):
    return ids(expected_response(cluster, "t-people", QUERY, is_woman, 0.5))


@pytest.mark.parametrize("authorization", CREDENTIALS)
@pytest.mark.parametrize("index", ["t-people", "t-alias"])
def test_a_reader_gets_the_fair_order(proxy, fair_ids, index, authorization):
    reader = Web(proxy.url, {"Authorization": authorization})
    assert ids(reader.search(index, QUERY)) == fair_ids
    assert (
        ids(reader.ok("POST", "/_msearch", [{"index": index}, QUERY])["responses"][0]) == fair_ids
    )


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer secret-but-wrong"}])
@pytest.mark.parametrize(
    "target", ["/t-people/_search", "/t-alias/_search", "/_msearch", "/_fs/_mtable", "/_nodes/http"]
)
def test_a_stranger_gets_the_401_even_just_after_a_reader(proxy, target, headers):
    proxy.search("t-people", headers={"Authorization": BASIC})
    reply = proxy.send("GET", target, [{}, {}] if target == "/_msearch" else None, headers)
    assert (reply.status, reply.json, reply.outcome) == (401, {"error": "who are you"}, None)
    assert reply.headers["WWW-Authenticate"] == 'Basic realm="search"'


def test_a_403_stays_intact_and_no_credential_is_logged(proxy):
    reply = proxy.send("GET", "/t-forbidden/_search", headers={"Authorization": BASIC})
    assert (reply.status, reply.json) == (403, {"error": "not for you"})
    log = proxy.process.log.read_text()
    assert "secret" not in log
    assert BASIC.split()[1] not in log


def test_the_clusters_certificate_is_verified_unless_told_otherwise(start_proxy, upstream):
    reader = {"Authorization": BASIC}
    reply = start_proxy(POLICIES, upstream["url"]).send("GET", "/t-people/_search", headers=reader)
    assert reply.status == 502
    assert "certificate verify failed" in reply.json["error"]["reason"]
    trusting = start_proxy(POLICIES, {"url": upstream["url"], "verify": False})
    assert trusting.send("GET", "/t-people/_search", headers=reader).status == 200


def test_a_client_certificate_and_tls_on_the_listener(
    start_proxy, upstream, folder, cluster, fair_ids
):
    with gateway(folder, cluster, "on") as (port, _):
        anonymous = upstream | {"url": f"https://127.0.0.1:{port}/search"}
        identified = anonymous | {
            "cert_file": str(folder / "client.pem"),
            "key_file": str(folder / "client.key"),
        }
        listen = {"address": "127.0.0.1:0", "cert_file": str(folder / "server.pem")}
        url = start_proxy(POLICIES, identified, listen=listen).url
        trust = ssl.create_default_context(cafile=folder / "ca.pem")
        assert url.startswith("https://")
        assert ids(Web(url, {"Authorization": BASIC}, trust).search("t-people", QUERY)) == fair_ids
        refused = start_proxy(POLICIES, anonymous).send(
            "GET", "/t-people/_search", headers={"Authorization": BASIC}
        )
        assert refused.status == 400


@pytest.mark.parametrize("target", ["/t-people/_search", "/t-alias/_search", "/t-people/_doc/1"])
def test_a_signed_request_that_is_refused_is_told_why(proxy, target):
    reply = proxy.send("GET", target, headers={"Authorization": SIGNED})
    assert (reply.status, reply.json) == (403, {"message": "signature mismatch"})
    assert "put a signing proxy between it and the cluster" in reply.headers["Warning"]


@pytest.mark.usefixtures("upstream")
def test_a_signed_search_that_gets_through_is_skipped(start_proxy):
    response = start_proxy(POLICIES).search("t-people", QUERY, headers={"Authorization": SIGNED})
    assert response["fairness"]["reason"] == "signed_request"
    assert "SigV4" in response["fairness"]["message"]
