"""`harness new`: a skill, an agent, a case or a fixture to start from."""

from pathlib import Path

from harness.commands.assert_ import project_of
from harness.console import one_line, show
from harness.errors import HarnessError
from harness.onboarding import scaffold


def run(root: Path, kind: str, name: str, skill: str | None, skill_class: str | None) -> None:
    if (skill and kind not in ("case", "agent")) or (skill_class and kind != "skill"):
        raise HarnessError("--skill goes only with `new case` and `new agent`, and --class only with `new skill`.")
    project = project_of(root)
    match kind:
        case "skill":
            said = scaffold.new_skill(project, name, skill_class)
        case "agent":
            said = scaffold.new_agent(project, name, skill)
        case "case":
            said = scaffold.new_case(project, skill or name, name if skill else "default")
        case _:
            said = scaffold.new_fixture(project, name)
    show("\n".join(map(one_line, said)))
