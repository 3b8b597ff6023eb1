"""A3, A4 and A5: an agent's tools, the shape of its report, and its model."""

import re

from harness.grade.items import body_of, description_of, key_line
from harness.grade.scoring.model import TOP, Axis, Weakness, mechanical
from harness.spec.grade_settings import Preset
from harness.spec.patterns import loosely
from harness.toolkit.claude_code import MODEL_ALIASES
from harness.toolkit.model import Component, Toolkit

_MUTATING = ("Write", "Edit", "MultiEdit", "NotebookEdit", "Bash")
_READS = re.compile(r"review|audit|analyst|read-only", re.I)
_WRITES = re.compile(r"\b(?:implement(?:ing)?|author(?:ing)?|writ(?:e|ing)|modify(?:ing)?|provision|scaffold)\b", re.I)
_HANDS_BACK = re.compile(
    r"output|format|return|report|repl[iy]|answer|respon[ds]e?\b|deliver|summar|verdict|Status\** ?:"
    r"|\b(?:hand back|end with|give|list|tell|provide|produce)\b",
    re.I,
)
_TIERS = ("haiku", "sonnet", "opus")


def tool_grant(_: Toolkit, agent: Component, __: Preset) -> Axis:
    matter, line = agent.document.frontmatter, key_line(agent, "tools")
    granted = {name.partition("(")[0] for name in matter.names("tools")}
    denied = {name.partition("(")[0] for name in matter.names("disallowedTools")}
    has_all = "*" in granted or matter.values.get("tools") is None
    if has_all and not denied:
        problem = "it is granted every tool" if granted else "it has no `tools`, so it inherits every tool"
        return mechanical(1, [Weakness(agent.path, line, problem, "List the tools that its job needs in `tools`.")])
    held = ", ".join(tool for tool in _MUTATING if (has_all or tool in granted) and tool not in denied)
    if held and _only_reads(agent):
        return mechanical(3, [Weakness(agent.path, line, f"its role only reads, and it holds {held}", f"Drop {held}.")])
    return mechanical(TOP)


def output_contract(toolkit: Toolkit, agent: Component, preset: Preset) -> Axis:
    body, line = body_of(agent), agent.document.line_at(len(agent.document.text.rstrip()))
    if preset == "general":
        silent = Weakness(agent.path, line, "it never says what to hand back", "Say what its last message must hold.")
        return mechanical(TOP) if _HANDS_BACK.search(body) else mechanical(1, [silent])
    if re.search(r"Status\** ?:", body) or any(marker in body for marker in toolkit.config.grade.style.status_markers):
        return mechanical(TOP)
    hint = re.search(r"output|format|return", body.lower())
    problem = "its report has no `Status:` line" if hint else "it never says what to hand back"
    fix = "Have it end with `Status:`, one of a fixed set of states, and the next action."
    return mechanical(2 if hint else 1, [Weakness(agent.path, line, problem, fix)])


def model_tier(toolkit: Toolkit, agent: Component, preset: Preset) -> Axis:
    style, model = toolkit.config.grade.style, str(agent.frontmatter.get("model") or "")
    if preset == "general":
        # Which tier suits a role is a matter of taste, and an agent that names none inherits the user's.
        is_known = not model or model.partition("[")[0] in MODEL_ALIASES or re.search(r"\d|claude", model)
        fix = "Write sonnet, opus, haiku, inherit, or a model's full id."
        unknown = Weakness(agent.path, key_line(agent, "model"), f"`{model}` is no model that Claude Code knows", fix)
        return mechanical(TOP) if is_known else mechanical(2, [unknown])
    roles = (("opus", style.opus_roles), ("haiku", style.haiku_roles))
    due = next((tier for tier, words in roles if any(loosely(w) in loosely(agent.name) for w in words)), "sonnet")
    tier = next((tier for tier in _TIERS if tier in model.lower()), None)
    if tier == due:
        return mechanical(TOP)
    if tier is None:
        score, problem = (4, f"`{model}` is no fixed tier") if model else (0, "it names no model")
    else:
        score, problem = 3 if _TIERS.index(tier) > _TIERS.index(due) else 2, f"it runs on {tier}"
    fix = f"Set `model: {due}`, or change the roles under `grade.style` in harness.yaml."
    return mechanical(
        score, [Weakness(agent.path, key_line(agent, "model"), f"{problem}; its name suggests {due}", fix)]
    )


def _only_reads(agent: Component) -> bool:
    role = description_of(agent).partition("Triggers:")[0]
    return bool(_READS.search(f"{agent.name} {role}")) and not _WRITES.search(re.split("—|--", role)[0])
