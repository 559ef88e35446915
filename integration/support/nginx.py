"""A real nginx on a loopback port, for the tests and the benchmark."""

import os
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

from esfair.demo.conda import install
from esfair.demo.processes import child_process

_CONFIG = """
daemon off;
{user}
master_process off;
pid {folder}/pid;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    keepalive_requests 1000000;
    client_max_body_size 0;
    {temporary_paths}
    {upstreams}
    server {{
        listen 127.0.0.1:{port} {listen};
        {server}
    }}
}}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0 or None


@contextmanager
def nginx(server, upstreams="", listen="", port=None):
    """Yields the port and process id of a one-process nginx with these directives."""
    port, program = port or free_port(), install("nginx") / "sbin" / "nginx"
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder:
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        config = Path(folder, "nginx.conf")
        config.write_text(
            _CONFIG.format(
                folder=folder,
                user="user root;" if os.geteuid() == 0 else "",
                temporary_paths="".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds),
                upstreams=upstreams,
                port=port,
                listen=listen,
                server=server,
            )
        )
        command = [program, "-p", folder, "-c", config, "-e", "stderr"]
        with child_process("nginx", command) as child:
            child.wait_for(lambda: _accepts(port), seconds=20)
            yield port, child.process.pid


def relaying_nginx(address):
    """An nginx that passes everything to HOST:PORT over connections that it keeps."""
    pool = f"upstream kept {{ server {address}; keepalive 32; keepalive_requests 1000000; }}"
    relay = 'proxy_pass http://kept; proxy_http_version 1.1; proxy_set_header Connection "";'
    return nginx(f"location / {{ {relay} }}", pool)
