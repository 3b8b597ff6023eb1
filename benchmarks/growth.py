"""How the time of `check` grows on awkward input."""

import time
from collections.abc import Callable
from typing import Annotated

import typer

from benchmarks.measure import component, scratch, write
from harness import check_toolkit

SIZES = (25_000, 100_000)
Files = dict[str, str]


def repeated(unit: str, start: str = "") -> Callable[[int], Files]:
    """One skill of that many characters. `@N` counts up."""

    def build(size: int) -> Files:
        body = start + "".join(unit.replace("@N", str(number)) for number in range(size // len(unit)))
        return {"skills/a/SKILL.md": component("a", body), "agents/judge.md": component("judge")}

    return build


def many(files: Callable[[int], Files]) -> Callable[[int], Files]:
    return lambda size: {path: text for number in range(size // 100) for path, text in files(number).items()}


SHAPES = {
    "negated mentions": repeated("not judge, "),
    "negated spawns": repeated("never spawn `ghost-@N` or "),
    "conditions": repeated("if that which, never judge "),
    "forbidding list": repeated("- judge\n", "Never:\n"),
    "dead spawns": repeated("Spawn `ghost-@N`. "),
    "unnamed spawns": repeated("not launch an agent "),
    "dead calls": repeated("run `/ghost-@N` "),
    "dead links": repeated("[a](lost-@N.md) "),
    "dead anchors": repeated("## Part @N\n[a](#lost-@N)\n"),
    "bare anchors": repeated("SKILL.md#lost-@N "),
    "tables of agents": repeated("| subagent_type |\n|-|\n| ghost-@N |\n"),
    "dead paths": repeated("see references/@N.md "),
    "citations": repeated("## Part A@N\nSKILL.md §B@N, SKILL.md § Lost one@N\n"),
    "bare marks": repeated("§1 x "),
    "one long list of marks": repeated("§@N, ", "SKILL.md "),
    "arguments": repeated("awk $1 AND ' "),
    "brackets": repeated("[(`<!--"),
    "link labels": repeated("]:"),
    "a heading": repeated("(", "SKILL.md §1\n# "),
    "one word": repeated("a"),
    "one path": repeated("../"),
    "spaces": repeated(" ", "spawn § subagent_type Skill("),
    "blank lines": repeated("\n"),
    "commands": repeated("never git commit and repeat until "),
    "many dead names": many(
        lambda n: {
            f"skills/s{n}/SKILL.md": component(f"s{n}", f"Spawn `ghost-{n}`. Run `/lost-{n}`. [a](../x{n}/SKILL.md)"),
            f"agents/idle-{n}.md": component(f"idle-{n}", keys=f"skills: [lost-{n}]\n"),
        }
    ),
    "a chain of agents": many(
        lambda n: {
            f"skills/s{n}/SKILL.md": component(f"s{n}", f"Spawn `link-{n}`."),
            f"agents/link-{n}.md": component(f"link-{n}", f"Spawn `link-{n + 1}`.", "tools: Read, Agent\n"),
        }
    ),
    "many plugins with one name": many(
        lambda n: {
            f"plugins/p{n}/.claude-plugin/plugin.json": f'{{"name": "p{n}"}}',
            f"plugins/p{n}/skills/go/SKILL.md": component("go", "Spawn `judge` and `far:x`. Run /go. LOST.md §1"),
            f"plugins/p{n}/agents/judge.md": component("judge"),
        }
    ),
    "a skill at the root": many(lambda n: {"SKILL.md": component("top"), f"s{n}/SKILL.md": component(f"s{n}")}),
    "many files in a skill": many(
        lambda n: {"skills/a/SKILL.md": component("a"), f"skills/a/{n}.md": f"Spawn `ghost-{n}`. [a](x{n}.md)"}
    ),
}


def seconds_to_check(files: Files) -> float:
    with scratch() as folder:
        write(folder, files)
        start = time.process_time()
        check_toolkit(folder)
        return time.process_time() - start


def growth(shapes: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Show how the CPU time of `check` grows on awkward input. Linear work takes 4 times as long at the larger size."""
    if unknown := set(shapes or ()) - set(SHAPES):
        raise typer.BadParameter(f"{', '.join(unknown)} isn't one of: {', '.join(SHAPES)}")
    seconds_to_check(SHAPES["dead links"](100))
    for name in shapes or SHAPES:
        small, large = (seconds_to_check(SHAPES[name](size)) for size in SIZES)
        print(f"{name:<28}{small:6.2f} s {large:6.2f} s  x{large / small:.1f}", flush=True)
