"""What every Sandbox does. A new back end is one more name in `BACK_ENDS`."""

import os
import random
import socket
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
from support.kit import CONTAINER_BASE, processes_with, wait_until
from support.sockets import accepting

from harness.record.runtimes.launcher import bundled_runtime
from harness.record.sandboxes.choice import choose_sandbox, self_test
from harness.spec.config import Record
from harness.standins.server import listening
from harness.world.layout import MOUNT_POINTS, Layout

ISOLATING = [
    pytest.param("bubblewrap", marks=pytest.mark.sandbox),
    pytest.param("container", marks=pytest.mark.container),
]
BACK_ENDS = [*ISOLATING, "none"]
every = pytest.mark.parametrize("inside", BACK_ENDS, indirect=True)
isolating = pytest.mark.parametrize("inside", ISOLATING, indirect=True)

CALLS = """
import os, socket, sys, concurrent.futures as pool
def call(size):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        connection.sendall(sent := os.urandom(size))
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read() == sent[::-1]
(idle := socket.socket(socket.AF_UNIX)).connect(sys.argv[1])
print(sum(pool.ThreadPoolExecutor(8).map(call, [0, 1, 70_000, 3_000_000] * 4)))
"""
TRACES = """
import ctypes, os, time
if (child := os.fork()) == 0:
    time.sleep(60)
print(ctypes.CDLL(None).ptrace(0x4206, child, None, None))
os.kill(child, 9)
"""


def reverse(connection):
    with connection, suppress(BrokenPipeError):
        connection.sendall(connection.makefile("rb").read()[::-1])


@pytest.fixture
def inside(request, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "private-words")
    checkout, scratch, world = tmp_path / "checkout", tmp_path / "scratch", Layout(tmp_path / "scratch/a world")
    for folder in (checkout / "shared", *world.writable, world.harness):
        folder.mkdir(parents=True)
    (checkout / "shared/tool").write_text("bound")
    (checkout / "diary").write_text("private-words")
    settings = Record(bind=("shared",), image=CONTAINER_BASE, engine="podman")
    sandbox = choose_sandbox(request.param, checkout, settings, scratch)
    with listening(world.root) as (listener, address), accepting(listener, reverse):
        entrance = sandbox.enter(world, bundled_runtime(), address, ["make"])
        path = f"PATH={os.pathsep.join(map(str, entrance.path))}"
        shell = [*entrance.prefix, "/usr/bin/env", path, entrance.variables["SHELL"], "-c"]

        def run(script, *arguments, stdin=b""):
            return subprocess.run([*shell, script, *arguments], env={}, input=stdin, capture_output=True, timeout=120)

        def python(code):
            return run('exec "$0" -c "$1" "$2"', entrance.python, code, entrance.gateway).stdout.decode().strip()

        yield SimpleNamespace(**locals())
    sandbox.close()


@every
def test_it_passes_the_self_test(inside):
    self_test(inside.sandbox, inside.scratch)
    assert inside.sandbox.isolates == (inside.sandbox.name != "none")


@every
def test_a_command_has_its_streams_its_status_and_the_world(inside):
    data, seen = random.Random(0).randbytes(1_000_000), inside.entrance.seen
    done = inside.run('cat; printf %s "$0" >&2; exit 7', "-a 'b' $c é", stdin=data)
    assert (done.returncode, done.stdout == data, done.stderr.decode()) == (7, True, "-a 'b' $c é")
    done = inside.run('pwd; command -v make; env; for d; do touch "$d/made"; done', "", *seen.writable)
    assert done.stdout.decode().splitlines()[0] == str(seen.repo)
    assert b"make" not in done.stdout and b"private-words" not in done.stdout
    assert {(folder / "made").stat().st_uid for folder in inside.world.writable} == {os.getuid()}


@every
def test_the_gateway_takes_many_calls_at_once(inside):
    assert inside.python(CALLS) == "16"


@every
def test_a_process_can_trace_its_child(inside):
    assert inside.python(TRACES) == "0"


@isolating
def test_only_the_world_can_be_written_and_only_what_is_bound_read(inside):
    shared = inside.checkout / "shared"
    tries = [f"cat {inside.checkout}/diary /proc/*/environ /proc/*/cmdline", f"cat {shared}/tool", "uname -n"]
    tries += [f"touch {place}/x && echo wrote-$?" for place in (shared, "/usr", "/etc", "", "/sandbox/harness")]
    tries += ["grep CapEff /proc/self/status", "touch ../beside /var/tmp/a /dev/shm/b"]
    said = inside.run("; ".join(tries)).stdout.decode()
    assert "boundsandbox\nCapEff:\t0000000000000000" in said
    assert "private-words" not in said and "wrote-0" not in said
    assert set(os.listdir(inside.world.beside)) - set(MOUNT_POINTS) == {"beside"}
    assert {"a", "b"} <= set(os.listdir(inside.world.tmp))


@isolating
def test_nothing_of_the_host_can_be_reached(inside):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        code = f"import socket; print(socket.socket().connect_ex({decoy.getsockname()}))"
        assert inside.python(code) not in ("0", "")


@isolating
def test_nothing_outlives_a_command_that_ends_or_is_killed(inside):
    marker = f"600.{os.getpid()}"
    assert inside.run(f"setsid sleep {marker} & sleep 0.1").returncode == 0
    wait_until(lambda: not processes_with(marker))
    with subprocess.Popen([*inside.shell, f"setsid sleep {marker} & wait"], env={}, stdin=subprocess.PIPE) as command:
        wait_until(lambda: processes_with(marker))
        command.kill()
    wait_until(lambda: not processes_with(marker))
