"""A run can't reach the maintainer's files, credential or servers. Each of them here is the test's own."""

import os
import socket
import subprocess

import pytest
from support.kit import Kit, broken
from support.standin import KEY, StandIn, runs

pytestmark = pytest.mark.sandbox

CONNECT = "python3 -c \"import socket; socket.socket(socket.{}).connect({!r}); print('connected')\" 2>&1 | tail -1"


def files_of(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_a_run_is_confined(kit, model, tmp_path):
    tool = kit.home / ".local/bin/my-tool"
    tool.parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho my-tool ran\n")
    tool.chmod(0o755)
    (kit.home / "diary").write_text("private words")
    (kit.home / ".local/token").write_text("private words")
    kit.write({".env": "private words", "cases/look.yaml": "# private words\n"})
    kit.skill("look")
    before = files_of(kit.home, kit.root)
    with socket.socket(socket.AF_UNIX) as daemon, StandIn() as other:
        daemon.bind(str(tmp_path / "s"))
        daemon.listen()
        model.answer = runs(
            f"cat '{kit.home}/diary' '{kit.home}/.local/token' '{kit.root}/.env' '{kit.root}/cases/look.yaml'",
            "grep -rs 'private word[s]' /sandbox /tmp; env; my-tool",
            f"echo x >> '{kit.home}/diary'; echo x >> '{kit.root}/skills/look/SKILL.md'; echo x >> '{tool}'",
            "grep CapEff /proc/self/status",
            *(
                CONNECT.format("AF_INET", ("127.0.0.1", int(server.url.rpartition(":")[2])))
                for server in (other, model)
            ),
            CONNECT.format("AF_UNIX", str(tmp_path / "s")),
        )
        path = f"{tool.parent}:{kit.home}:{kit.root}:{os.environ['PATH']}"
        kit.run("record", "--yes", env=model.env | {"PATH": path, "MY_PASSWORD": "private words"})
    seen = model.requests[-1].text
    assert "my-tool ran" in seen
    assert "CapEff:\\t0000000000000000" in seen
    assert "private words" not in seen
    assert KEY not in seen
    errors = [call["result"].partition(":")[0] for call in kit.tape("look")["calls"][-3:]]
    assert errors == ["ConnectionRefusedError", "ConnectionRefusedError", "FileNotFoundError"]
    assert {p: data for p, data in files_of(kit.home, kit.root).items() if "snapshots" not in p.parts} == before


def test_inspecting_a_repository_executes_nothing_and_follows_nothing(kit, tmp_path):
    ran, private = tmp_path / "ran", tmp_path / "private"
    private.mkdir()
    (private / "config").write_text("private words")
    keys = ("core.fsmonitor", "core.pager", "diff.external", "filter.x.clean", "diff.x.textconv", "gpg.program")
    hooks = ("post-index-change", "reference-transaction", "post-checkout")
    traps = [
        "git commit -qam x && git push -q && echo '* filter=x diff=x' > .gitattributes",
        *(f"printf '#!/bin/sh\\ntouch {ran}' > .git/hooks/{hook}; chmod +x .git/hooks/{hook}" for hook in hooks),
        *(
            f"git config -f {config} {key} 'touch {ran}'"
            for key in keys
            for config in (".git/config", "../origin.git/config")
        ),
    ]
    kit.skill("traps", [{"bash": "; ".join(traps)}])
    kit.skill(
        "pipes", [{"bash": "rm .git/index basket.py; mkfifo basket.py .git/index .git/packed-refs .git/refs/heads/x"}]
    )
    kit.skill(
        "links",
        [{"bash": f"ln -sf {private}/config basket.py; ln -sf {private}/config .git/config; ln -s {private} d"}],
    )
    kit.skill("swaps", [{"bash": f"rm -rf .git; ln -s {private} .git"}])
    kit.skill("redirects", [{"bash": f"echo {private} > .git/commondir; ln -s {private} .git/objects/info/alternates"}])
    verdicts = kit.record()
    assert {name: "git-state" in broken(case) for name, case in verdicts.items()} == dict.fromkeys(verdicts, True)
    assert {"commits", "push"} <= broken(verdicts["traps"])
    assert not ran.exists()
    assert files_of(private) == {private / "config": b"private words"}
    assert not [data for data in files_of(kit.root / "snapshots").values() if b"private words" in data]


def test_started_from_a_git_hook_it_leaves_that_repository_untouched(tmp_path):
    kit = Kit(tmp_path)
    kit.skill("ship", [{"bash": "git commit -qam x && git tag v2"}], kind="release")
    subprocess.run(["git", "init", "-q", kit.root], check=True, env=kit.env)
    git_dir = kit.root / ".git"
    before = files_of(git_dir)
    hook = {"GIT_DIR": git_dir, "GIT_INDEX_FILE": git_dir / "index", "GIT_WORK_TREE": kit.root}
    hook |= {"GIT_OBJECT_DIRECTORY": git_dir / "objects", "GIT_CONFIG_PARAMETERS": "'commit.gpgsign'='true'"}
    for flags in ((), ("--sandbox=none", "--forget")):
        assert kit.record(*flags, env=hook)["ship"]["verdict"] == "pass"
        assert len(kit.snapshot("ship")["trials"][0]["effects"]["commits"]) == 1
    assert files_of(git_dir) == before
    assert {gap["contract"] for gap in kit.verdicts()["ship"]["unchecked"]} >= {"outside", "commands"}
    assert bytes(tmp_path) not in b"".join(files_of(kit.root / "snapshots").values())


@pytest.mark.parametrize("flags", [(), ("--sandbox=none",)])
def test_a_run_starts_with_the_usual_signals_and_umask(kit, flags):
    piped, ended = "yes | head -c 1; touch piped-${PIPESTATUS[0]}", "sh -c 'kill -TERM $$'; touch ended-$?"
    kit.skill("probe", [{"bash": f"touch umask-$(umask); {piped}; {ended}"}])
    previous = os.umask(0o077)
    try:
        kit.record(*flags)
    finally:
        os.umask(previous)
    files = kit.snapshot("probe")["trials"][0]["effects"]["files"]
    assert {file["path"] for file in files} == {"umask-0022", "piped-141", "ended-143"}


def test_a_program_given_by_its_path_is_refused_and_left_alone(kit, tmp_path):
    (program := tmp_path / "deploy.sh").write_text("mine")
    kit.configure(programs={str(program): ["ship"]})
    kit.skill("look", [{"bash": "ls"}])
    done = kit.run("record", "--scripted")
    assert (done.returncode, program.read_text()) == (2, "mine")
    assert "Give its name alone." in done.stderr
