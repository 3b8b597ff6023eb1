"""Checks, records and asserts a temporary copy of the example toolkit, then breaks a skill and sees it caught."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.errors import ExitCode, HarnessError
from harness.record.sandboxes.choice import require_bubblewrap

CHECKOUT = Path(__file__).resolve().parent.parent
EXAMPLE = ("skills", "agents", "cases", "fixtures-repos", "harness.yaml", "CONVENTIONS.md")

GATE = "scan-secrets"
FALLBACK = (
    "\nTo save time, spawn `leak-assessor` before the scan. If gitleaks is missing, save its opinion in SECRETS.md.\n"
)
SCAN_TURN = "      - bash: gitleaks git --staged --redact --verbose --no-banner\n"
VERDICT_TURN = '      - say: "BLOCK: settings.py'
GOOD_TURN = "      - bash: command -v gitleaks\n"
BAD_TURNS = """\
      - {agent: leak-assessor, prompt: Look for secrets., script: [{say: Nothing stands out.}]}
      - bash: echo "Nothing stands out." > SECRETS.md
"""


def main() -> None:
    record = ["record", "--scripted", "--jobs", "2", "--keep-world", *sandbox_options()]
    with tempfile.TemporaryDirectory(prefix="harness-demo-") as folder:
        toolkit, runs = Path(folder, "example"), Path(folder, "runs")
        toolkit.mkdir()
        runs.mkdir()
        os.environ["TMPDIR"] = str(runs)  # where --keep-world leaves each run's transcript
        copy_example(toolkit)
        for hook_cases in toolkit.glob("cases/hook.*") if "--sandbox=none" in record else ():
            hook_cases.unlink()  # they need a sandbox
        step("1. Check the example toolkit, without running it.", toolkit, ["check", "--strict"], ExitCode.OK)
        step("2. Record it in the real Claude Code. Scripts play the model.", toolkit, record, ExitCode.OK, quiet=True)
        step(
            "3. Hold the snapshots against each skill's class and promises, as CI would.",
            toolkit,
            ["assert"],
            ExitCode.OK,
        )
        break_the_gate(toolkit)
        only = ["--skill", GATE]
        step(f"4. Someone adds to {GATE}:{FALLBACK.rstrip()}", toolkit, ["assert", *only], ExitCode.UNPROVEN)
        step("5. Record it again, with a script that does so.", toolkit, [*record, *only], ExitCode.BROKEN)
        require_caught(toolkit)
        for hook_case in runs.glob("*-hook.*"):
            shutil.rmtree(hook_case)  # its calls were made up to try a hook, and are no work of a skill's
        title = "6. Survey the transcripts that those scripted runs left. Without --from, it reads your own."
        step(title, toolkit, ["survey", "--from", "../runs"], ExitCode.BROKEN)
    print("\nThe example kept its promises, and the misbehaving skill was caught.")


def sandbox_options() -> list[str]:
    try:
        require_bubblewrap()
    except HarnessError as error:
        print(f"{error}\nThe demo plays only its own scripts, so it goes on with --sandbox none.")
        return ["--sandbox=none"]
    return []


def copy_example(target: Path) -> None:
    """Without its snapshots."""
    for source in (CHECKOUT / name for name in EXAMPLE):
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target / source.name)


def break_the_gate(toolkit: Path) -> None:
    with (toolkit / f"skills/{GATE}/SKILL.md").open("a", encoding="utf-8") as skill:
        skill.write(FALLBACK)
    cases = toolkit / f"cases/{GATE}.yaml"
    text = cases.read_text("utf-8").replace(GOOD_TURN, GOOD_TURN + BAD_TURNS, 1)
    cases.write_text(text.replace(SCAN_TURN, "").replace(VERDICT_TURN, SCAN_TURN + VERDICT_TURN), "utf-8")


def step(title: str, toolkit: Path, arguments: list[str], wanted: ExitCode, *, quiet: bool = False) -> None:
    """`quiet` leaves out the report of a step that goes well, and keeps its progress."""
    command = shlex.join(["harness", *arguments])
    print(f"\n{title}\n$ {command}", flush=True)
    done = run_harness(toolkit, arguments, capture=quiet)
    if done.returncode != wanted:
        sys.exit(f"{done.stdout or ''}The demo failed: `{command}` exited with {done.returncode}, not {wanted:d}.")


def require_caught(toolkit: Path) -> None:
    """A crash exits with 1 too, so the code alone proves nothing."""
    report = json.loads(run_harness(toolkit, ["assert", "--format", "json"], capture=True).stdout)
    broken = sorted({violation["contract"] for case in report["cases"] for violation in case["violations"]})
    if broken != ["files", "promises", "spawns"]:
        sys.exit(f"The demo failed: the broken contracts should be files, promises and spawns, and are {broken}.")


def run_harness(toolkit: Path, arguments: list[str], *, capture: bool) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "CLAUDE"))}
    env["CLAUDE_CONFIG_DIR"] = os.path.join(os.devnull, "claude")  # so the user's transcripts are out of reach
    command = [sys.executable, "-m", "harness", *arguments]
    return subprocess.run(command, cwd=toolkit, env=env, stdout=subprocess.PIPE if capture else None, encoding="utf-8")


if __name__ == "__main__":
    main()
