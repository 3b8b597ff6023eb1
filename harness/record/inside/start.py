"""Starts Claude Code at once, and only then loads its supervisor, whose imports would hold up each run by 35 ms."""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

PR_SET_CHILD_SUBREAPER = 36
ENDING_SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)


def main(settings_path: str, *arguments: str) -> None:
    with open(settings_path, "rb") as file:
        settings = marshal.load(file)
    if os.getpid() != 1 and sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay our descendants
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    _signal.pthread_sigmask(_signal.SIG_BLOCK, ENDING_SIGNALS)  # until the supervisor can pass them on
    os.chdir(settings["cwd"])
    os.umask(0o022)
    runtime = os.posix_spawn(
        settings["runtime"],
        [settings["runtime"], *arguments],
        settings["env"] | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{listener.getsockname()[1]}"},
        setsid=True,
        setsigmask=(),
        setsigdef=(_signal.SIGPIPE, _signal.SIGXFSZ),  # Python ignores these, and the runtime would inherit that
    )
    from supervisor import supervise  # type: ignore[import-not-found]

    supervise(runtime, listener.detach(), settings["gateway"], ENDING_SIGNALS)


if __name__ == "__main__":
    main(*sys.argv[1:])
