"""The guest's services, and a web client that tells whether its connection was tuned."""
import contextlib
import ctypes
import functools
import http.client
import json
import os
import re
import socket
import threading
from pathlib import Path

import rig
from rig import K, tcp_info

# Under emulation on a busy host, one restart can take over a minute.
PATIENCE = 240
run = functools.partial(rig.run, timeout=PATIENCE)
wait_until = functools.partial(rig.wait_until, timeout=PATIENCE, step=0.2)

CONFIG = Path("/etc/sockfit/sockfit.conf")
PIDFD_GETFD = 438
INITIAL_CWND = 10
SITE = """
server {
    listen 80;
    keepalive_timeout 1h;
    root /var/www/html;
    location /cwnd { return 200 $tcpinfo_snd_cwnd; }
}
"""
MSS, CAP = 8192, 32 * K
SETTINGS = f"mss = {MSS}\nsend_cap = {CAP}\nrecv_cap = {CAP}\n"


def systemctl(*arguments, **options):
    return run("systemctl", *arguments, **options)


def show(name, unit="sockfit"):
    return systemctl("show", "--value", "--property", name, unit).stdout.strip()


def journal():
    """What the present or last run of the service has logged."""
    run("journalctl", "--sync")
    return run("journalctl", "-o", "cat", f"_SYSTEMD_INVOCATION_ID={show('InvocationID')}").stdout


def leftovers():
    """Pins, and programs attached to cgroups other than systemd's own."""
    tree = json.loads(run("bpftool", "--json", "cgroup", "tree").stdout or "[]")
    attached = [(cgroup["cgroup"], program["name"]) for cgroup in tree
                for program in cgroup["programs"] if not program["name"].startswith("sd_")]
    links = json.loads(run("bpftool", "--json", "link").stdout)
    return attached + links + list(Path("/sys/fs/bpf").glob("sockfit*/*"))


def wait_for_no_leftovers():
    wait_until(lambda: not leftovers(), lambda: f"these to go: {leftovers()}", step=0.3)


def set_up_nginx():
    Path("/etc/nginx/sites-enabled/default").write_text(SITE)
    for name, size in ("small", 256 * K), ("endless", 1 << 34):
        with open(f"/var/www/html/{name}", "wb") as file:
            file.truncate(size)


class Visit:
    """One keep-alive connection to nginx."""

    def __init__(self, client, address):
        with client.netns.entered():
            self.sock = socket.socket()
        self.sock.settimeout(PATIENCE)
        self._address = address
        self._http = http.client.HTTPConnection(address)
        self._http.sock = self.sock

    def __enter__(self):
        try:
            self.sock.connect((self._address, 80))
        except OSError:
            self.sock.close()
            raise
        return self

    def __exit__(self, *_):
        self._http.close()

    def get(self, path, body=None):
        self._http.request("GET", path, body)
        return self._http.getresponse().read()

    def tuning(self):
        """Which settings hold, going by nginx's own congestion window and the client's TCP_INFO."""
        self.get("/small", bytes(256 * K))
        cwnd = int(self.get("/cwnd"))
        info = tcp_info(self.sock)
        # cwnd counts packets, so a short one lets it pass CAP / MSS. With no cap it only grows.
        holds = {"mss": info.snd_mss == MSS, "send_cap": cwnd < INITIAL_CWND,
                 "recv_cap": info.snd_wnd <= CAP + MSS}
        return frozenset(name for name, held in holds.items() if held)


@contextlib.contextmanager
def visitors(visit):
    """Connects again and again around the block. Yields the list of tunings and errors seen."""
    seen, stopping = [], threading.Event()

    def work():
        while not stopping.wait(0.2):
            try:
                with visit() as connection:
                    seen.append(connection.tuning())
            except (OSError, http.client.HTTPException) as error:
                seen.append(type(error))

    thread = threading.Thread(target=work)
    thread.start()
    try:
        wait_until(lambda: seen, "the first visit")
        yield seen
        goal = len(seen) + 3
        wait_until(lambda: len(seen) >= goal, "some more visits")
    finally:
        stopping.set()
        thread.join()


def server_end(server, client_socket):
    """A copy of nginx's descriptor for the connection."""
    listing = server.run("ss", "-tnpH", f"dport = :{client_socket.getsockname()[1]}").stdout
    pid, fd = map(int, re.search(r'"nginx",pid=(\d+),fd=(\d+)', listing).groups())
    pidfd = os.pidfd_open(pid)
    try:
        return socket.socket(fileno=ctypes.CDLL(None).syscall(PIDFD_GETFD, pidfd, fd, 0))
    finally:
        os.close(pidfd)
