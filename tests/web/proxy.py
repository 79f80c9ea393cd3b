"""A real nginx in front of a test's server, with no header set beyond its defaults."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

PATH = "/team/labels/"
CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        location {path} {{ proxy_pass http://127.0.0.1:{behind}/; }}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def nginx(folder, port, behind):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This test needs nginx.")
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, behind=behind, path=PATH))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "nginx.pid").exists():  # written once it listens
                assert process.poll() is None
                time.sleep(0.01)
            yield
        finally:
            process.terminate()
