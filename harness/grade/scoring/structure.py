"""S2: the share of the structural rules that a skill keeps. House rules count only under their preset."""

import re
from collections.abc import Iterator

from harness.grade.items import body_of, description_of, key_line
from harness.grade.scoring.model import TOP, Axis, Weakness, mechanical
from harness.grade.specs import sections, table_rows
from harness.spec.config import ScoringPreset
from harness.spec.patterns import loosely
from harness.toolkit.claude_code import MODEL_ALIASES
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import Document, join

MAX_BODY_LINES = 500
OPENING_REACH = 400
SMALLEST_BODY_BYTES = 40
_SCRIPTS = {
    "latin": "[A-Za-z]",
    "cyrillic": "[\u0400-\u04ff]",
    "arabic": "[\u0600-\u06ff]",
    "devanagari": "[\u0900-\u097f]",
    "hangul": "[\uac00-\ud7a3]",
    "japanese": "[\u3040-\u30ff\u4e00-\u9fff]",
    "han": "[\u4e00-\u9fff]",
}
_EXCLUSION = re.compile(r"(?:Do not|Do NOT|Don['’]t) use (?:for|during|when|in)\b")
_AT_NAME = re.compile(r"@(?<![\w.]@)([\w-]*\w)(?![\w-])")

Outcome = Weakness | None


def structure(toolkit: Toolkit, skill: Component, preset: ScoringPreset) -> Axis:
    own = _house_rules(toolkit, skill) if preset == "ywc" else [_description(skill)]
    outcomes = [*_general_rules(toolkit, skill, preset), *own]
    broken = [outcome for outcome in outcomes if outcome]
    share = round(TOP * (len(outcomes) - len(broken)) / len(outcomes))
    # Among many rules, rounding would hide a broken one.
    return mechanical(min(share, TOP - 1) if broken else TOP, broken)


def hollowness(skill: Component) -> Weakness | None:
    """Such a body would break no rule. A short one that hands over to a command, file or skill does say something."""
    body = body_of(skill).strip()
    if len(body.encode()) >= SMALLEST_BODY_BYTES or re.search(r"[`/]|\w[.:-]\w", body):
        return None
    fix = "Write the steps, the rules and the result that the description promises."
    return Weakness(skill.path, _body_start(skill), "the body says next to nothing", fix)


def name_prefix(toolkit: Toolkit, preset: ScoringPreset) -> str:
    return toolkit.config.grade.style.name_prefix if preset == "ywc" else ""


def too_long(skill: Component) -> Weakness:
    problem = f"the body has {body_lines(skill)} lines, over {MAX_BODY_LINES}"
    return Weakness(skill.path, _body_start(skill) + MAX_BODY_LINES, problem, "Move static material to references/.")


def body_lines(skill: Component) -> int:
    return body_of(skill).strip("\n").count("\n") + 1


def reference_files(toolkit: Toolkit, skill: Component) -> list[str]:
    folder = join(skill.folder or ".", "references")
    return [join(folder, name) for name in sorted(toolkit.tree.listing(folder).files) if name.endswith(".md")]


def missing_readmes(toolkit: Toolkit, skill: Component) -> Outcome:
    def is_written(name: str) -> bool:
        return bool(toolkit.tree.document(join(skill.folder or ".", name)).text.strip())

    missing = ", ".join(name for name in toolkit.config.grade.style.readmes if not is_written(name))
    return Weakness(skill.path, 1, f"missing or empty: {missing}", f"Write {missing}.") if missing else None


def _description(skill: Component) -> Outcome:
    fix = "Write a `description` that says what the skill does, and when to use it."
    return None if description_of(skill) else _in_description(skill, "is missing", fix)


def _general_rules(toolkit: Toolkit, skill: Component, preset: ScoringPreset) -> Iterator[Outcome]:
    prefix = name_prefix(toolkit, preset)
    yield _name(skill, prefix)
    yield too_long(skill) if body_lines(skill) > MAX_BODY_LINES else None
    yield _forced_load(toolkit, skill, prefix)
    body = body_of(skill)
    unused = [path for path in reference_files(toolkit, skill) if path.rpartition("/")[2] not in body]
    fix = "Point to it from SKILL.md, or remove it."
    yield Weakness(unused[0], 1, "the body never names this reference", fix) if unused else None


def _house_rules(toolkit: Toolkit, skill: Component) -> Iterator[Outcome]:
    style, description = toolkit.config.grade.style, description_of(skill)
    fix = 'Add "Do not use for …", and name the skill to use instead.'
    yield None if _EXCLUSION.search(description) else _in_description(skill, "doesn't say when not to use it", fix)
    if prefix := style.description_prefix:
        fits = description.startswith(prefix)
        yield None if fits else _in_description(skill, "lacks the house prefix", f"Start it with `{prefix}`.")
    if style.description_scripts:
        lacking = ", ".join(s for s in style.description_scripts if not re.search(_SCRIPTS[s], description))
        yield _in_description(skill, f"has no {lacking} text", f"Add triggers in {lacking}.") if lacking else None
    if style.opening:
        problem = f"`{style.opening}` isn't in the body's first {OPENING_REACH} characters"
        fits = style.opening in body_of(skill)[:OPENING_REACH]
        yield None if fits else Weakness(skill.path, _body_start(skill), problem, "Put it right below the title.")
    for title, least in style.tables.items():
        yield _table(skill, title, least)
    if style.readmes:
        yield missing_readmes(toolkit, skill)


def _name(skill: Component, prefix: str) -> Outcome:
    name, line = str(skill.frontmatter.get("name", skill.name)), key_line(skill, "name")
    folder = (skill.folder or ".").rpartition("/")[2]
    if folder not in (name, "."):
        return Weakness(
            skill.path, line, f"the name `{name}` isn't its folder's", "Make `name` the same as the folder's name."
        )
    if not name.startswith(prefix):
        return Weakness(skill.path, line, "the name lacks the house prefix", f"Start the name with `{prefix}`.")
    return None


def _forced_load(toolkit: Toolkit, skill: Component, prefix: str) -> Outcome:
    document = skill.document
    for match in _AT_NAME.finditer(document.text, document.frontmatter.end):
        if toolkit.called("skill", match[1]) or (prefix and match[1].startswith(prefix)):
            problem = f"`{match[0]}` refers to a skill as a file to load"
            return Weakness(skill.path, document.line_at(match.start()), problem, "Name the skill without the @.")
    return None


def _table(skill: Component, title: str, least: int) -> Outcome:
    section = next((found for found in sections(skill.document) if found.title.startswith(title)), None)
    rows = len(list(table_rows(section.text))) if section else 0
    if rows >= least:
        return None
    problem = f"`{title}` has {rows} of {least} table rows" if section else f"there is no section `{title}`"
    fix = f"Give `## {title}` a table of at least {least} rows."
    return Weakness(skill.path, section.line if section else _body_start(skill), problem, fix)


def _in_description(skill: Component, problem: str, fix: str) -> Weakness:
    return Weakness(skill.path, key_line(skill), f"the description {problem}", fix)


def _body_start(skill: Component) -> int:
    return skill.document.line_at(len(skill.document.text) - len(body_of(skill).lstrip("\n")))


_EMPTY = ("tells the model nothing to do", "Say what to do or check, or cut it.")
_SOFT = ("advises where it should instruct", "Make it a command, with its condition.")
_PHRASES = {
    **dict.fromkeys(("clean code", "best practices", "be careful", "be thorough"), _EMPTY),
    **dict.fromkeys(("is recommended", "may want to", "should generally", "good idea"), _SOFT),
}
_QUOTED = re.compile(r"\s*(?:[#>|]|(?:[-*+] )?\[[^\]]*\]\([^)]*\)\s*$)")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)] ")
_CONCRETE = re.compile(r"[`/\d]|\b(?:Bash|Grep|Glob|AskUserQuestion|(?:Read|Write|Edit|Agent|Task) tool)\b")


def lint(document: Document) -> Iterator[Weakness]:
    found: dict[int, str] = {}
    for phrase in _PHRASES:
        for offset in document.find(phrase):
            if _is_vague(document, offset):
                found.setdefault(document.line_at(offset), phrase)
    for line, phrase in sorted(found.items()):
        problem, fix = _PHRASES[phrase]
        yield Weakness(document.path, line, f'"{phrase}" {problem}', fix)


def _is_vague(document: Document, offset: int) -> bool:
    if offset < document.frontmatter.end or document.text[offset - 1 : offset].isalpha():
        return False
    line = document.line_text(document.line_at(offset))
    if _QUOTED.match(line) or _CONCRETE.search(_LIST_NUMBER.sub("", line)):
        return False
    return not document.in_code_block(offset) and not document.in_comment(offset)


_MUTATING = ("Write", "Edit", "MultiEdit", "NotebookEdit", "Bash")
_READS = re.compile(r"review|audit|analyst|read-only", re.I)
_WRITES = re.compile(r"\b(?:implement(?:ing)?|author(?:ing)?|writ(?:e|ing)|modify(?:ing)?|provision|scaffold)\b", re.I)
_HANDS_BACK = re.compile(
    r"output|format|return|report|repl[iy]|answer|respon[ds]e?\b|deliver|summar|verdict|Status\** ?:"
    r"|\b(?:hand back|end with|give|list|tell|provide|produce)\b",
    re.I,
)
_TIERS = ("haiku", "sonnet", "opus")


def tool_grant(_: Toolkit, agent: Component, __: ScoringPreset) -> Axis:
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


def output_contract(toolkit: Toolkit, agent: Component, preset: ScoringPreset) -> Axis:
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


def model_tier(toolkit: Toolkit, agent: Component, preset: ScoringPreset) -> Axis:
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
