"""Trouble is held only against the node or the client that caused it, and not for too long."""

import socket
import ssl

import pytest
import trustme

from esfair.cluster.rotation import FIRST_REST_SECONDS, LONGEST_REST_SECONDS, Rotation
from integration.support.nginx import free_port
from integration.support.observing import eventually, metric
from integration.support.servers import http_server


def answer(_, handler):
    handler.reply(200)


def test_a_rest_doubles_with_each_failed_trial_and_not_with_each_failed_request():
    rotation, trials = Rotation(["dead", "live"]), []
    for _ in range(20):  # all that were under way when it died
        rotation.failed("dead", 0)
    for tick in range(200):
        now = tick * FIRST_REST_SECONDS
        if rotation.next_order(now)[0] == "dead":
            trials.append(now)
            rotation.failed("dead", now)
    assert trials[:7] == [0.5, 1.5, 3.5, 7.5, 15.5, 31.5, 31.5 + LONGEST_REST_SECONDS]


def test_a_node_that_timed_out_once_still_serves_when_the_other_is_dead(start_proxy):
    with http_server(answer) as live:
        urls = [live.url, f"http://127.0.0.1:{free_port()}"]
        proxy = start_proxy({}, {"urls": urls, "read_timeout": "400ms"})
        assert [proxy.send("GET", "/").status for _ in range(2)] == [200, 200]
        live.respond = lambda _, handler: handler.rfile.read(1)
        assert proxy.send("GET", "/").status == 504
        live.respond = answer
        assert [proxy.send("GET", "/").status for _ in range(4)] == [200] * 4


def test_the_proxy_is_ready_while_one_node_answers_whatever_the_others_do(start_proxy):
    with (
        http_server(answer) as live,
        http_server(lambda _, handler: handler.reply(503)) as sick,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        others = [f"http://127.0.0.1:{silent.getsockname()[1]}", sick.url]
        for urls in ([live.url, *others], [live.url, *reversed(others)]):
            assert start_proxy({}, urls).send("GET", "/_esfair/ready").status == 200


def test_a_tls_client_that_hangs_up_is_not_counted_as_slow(start_proxy, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    certificate = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    listen = {"address": "127.0.0.1:0", "cert_file": str(certificate)}
    proxy = start_proxy({}, listen=listen, admin="127.0.0.1:0", limits={"client_timeout": "1s"})
    proxy.tls = trust
    gone, stalled = proxy.connect(), proxy.connect()
    for client in (gone, stalled):
        client.request("POST", "/t-absent/_search", b"{", {"Content-Length": "99"})
    gone.close()
    assert eventually(lambda: metric(proxy, "refusals_total", reason="client_too_slow"))
    assert eventually(lambda: not metric(proxy, "requests_in_flight"))
    stalled.close()
    assert metric(proxy, "refusals_total", reason="client_too_slow") == 1


def test_a_read_that_one_node_cannot_serve_goes_to_another_and_a_write_does_not(start_proxy):
    with http_server(answer) as live, http_server(lambda _, handler: handler.reply(503)) as sick:
        proxy = start_proxy({}, [live.url, sick.url], admin="127.0.0.1:0")
        assert [proxy.send("POST", "/i/_search", {}).status for _ in range(4)] == [200] * 4
        assert sorted(proxy.send("PUT", "/i/_doc/1", {}).status for _ in range(2)) == [200, 503]
        assert metric(proxy, "upstream_errors_total", node=sick.url, kind="unavailable") == 2
        live.respond = sick.respond
        assert proxy.send("GET", "/").status == 503


def test_a_node_on_which_a_client_gave_up_loses_its_turn(start_proxy):
    with http_server(answer) as live, http_server(lambda _, h: h.rfile.read(1)) as silent:
        upstream = {"urls": [live.url, silent.url], "connect_timeout": "200ms"}
        proxy = start_proxy({}, upstream, admin="127.0.0.1:0")
        impatient = proxy.connect()
        impatient.timeout = 1
        impatient.request("GET", "/")
        with pytest.raises(TimeoutError):
            impatient.getresponse()
        impatient.close()
        assert eventually(
            lambda: metric(proxy, "upstream_errors_total", node=silent.url, kind="timeout")
        )
        silent.respond = answer
        assert eventually(lambda: proxy.send("GET", "/") and len(silent.requests) > 1)
        assert "A node is back" in proxy.process.log.read_text()
