"""Starts Claude Code and its supervisor. Claude Code waits for the supervisor's word."""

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
    if os.getpgrp() != os.getpid():
        os.setsid()  # a signal to the harness's whole group must leave us alive, to end the runtime
    if os.getpid() != 1 and sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay our descendants
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    _signal.pthread_sigmask(_signal.SIG_BLOCK, ENDING_SIGNALS)  # until the supervisor can pass them on
    environment = with_address(settings["env"], listener.getsockname()[1])
    arguments = tuple(word.replace("${GATEWAY}", environment["ANTHROPIC_BASE_URL"]) for word in arguments)
    is_traced, says_traced = os.pipe()
    if (runtime := os.fork()) == 0:
        os.close(says_traced)
        from open_calls import stop_at_opens  # type: ignore[import-not-found]

        if os.read(is_traced, 1):
            stop_at_opens()
        become([settings["runtime"], *arguments], environment, settings["cwd"])
    from supervisor import supervise  # type: ignore[import-not-found]

    supervise(runtime, listener.detach(), settings["gateway"], settings["tracing"], says_traced, ENDING_SIGNALS)


def with_address(variables: dict[str, str], port: int) -> dict[str, str]:
    host = f"127.0.0.1:{port}"
    return {
        name: value.replace("${GATEWAY}", f"http://{host}").replace("${GATEWAY_HOST}", host)
        for name, value in variables.items()
    }


def become(command: list[str], environment: dict[str, str], folder: str) -> None:
    """posix_spawn would do, but in conda-forge's Python it can't start a session."""
    os.setsid()
    os.chdir(folder)
    os.umask(0o022)
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the runtime would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, ENDING_SIGNALS)
    os.execve(command[0], command, environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
