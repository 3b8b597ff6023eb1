"""The rules that only `score` has. They are matters of polish or of house style, so `check` doesn't report them."""

import re
from collections.abc import Iterator
from posixpath import basename

from harness.grade.items import body_of, description_of, key_line
from harness.grade.scoring.model import Weakness
from harness.grade.specs import sections
from harness.prose.markdown import table_rows
from harness.spec.patterns import loosely
from harness.toolkit.model import Component, Toolkit
from harness.toolkit.tree import Document, join

Faults = Iterator[tuple[str, Weakness]]
"""Each with the name of the rule that it breaks."""

SMALLEST_BODY_BYTES = 40
MAX_BODY_LINES = 500
FAR_TOO_LONG = 700
HEAVY_BODY_BYTES = 20_000
"""About 5,000 tokens, which is all of a skill that Claude Code keeps when it compacts a conversation."""
LONG_DESCRIPTION = 900
LONGEST_DESCRIPTION = 1024
"""The limit of the Agent Skills specification."""
SMALLEST_REFERENCE = 30
OPENING_REACH = 400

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
# With no house prefix, only `use /name` and `(use some-name)` are sure to mean a skill.
_POINTER = r"\buse /([a-z][\w-]*+)(?![/.]\w)|\(use ([a-z]\w*(?:-\w+)+)(?: instead)?\)"
_MUTATING = ("Write", "Edit", "MultiEdit", "NotebookEdit", "Bash")
_READS = re.compile(r"review|audit|analyst|read-only", re.I)
_WRITES = re.compile(r"\b(?:implement(?:ing)?|author(?:ing)?|writ(?:e|ing)|modify(?:ing)?|provision|scaffold)\b", re.I)
_HANDS_BACK = re.compile(
    r"output|format|return|report|repl[iy]|answer|respon[ds]e?\b|deliver|summar|verdict|Status\** ?:"
    r"|\b(?:hand back|end with|give|list|tell|provide|produce)\b",
    re.I,
)
_TIERS = ("haiku", "sonnet", "opus")
_EMPTY = ("tells the model nothing to do", "Say what to do or check, or cut it.")
_SOFT = ("advises where it should instruct", "Make it a command, with its condition.")
_PHRASES = {
    **dict.fromkeys(("clean code", "best practices", "be careful", "be thorough"), _EMPTY),
    **dict.fromkeys(("is recommended", "may want to", "should generally", "good idea"), _SOFT),
}
_QUOTED = re.compile(r"\s*(?:[#>|]|(?:[-*+] )?\[[^\]]*\]\([^)]*\)\s*$)")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)] ")
_CONCRETE = re.compile(r"[`/\d]|\b(?:Bash|Grep|Glob|AskUserQuestion|(?:Read|Write|Edit|Agent|Task) tool)\b")
_SHORTEN = "Move static material to references/."


def general_skill(toolkit: Toolkit, skill: Component) -> Faults:
    body = body_of(skill)
    # An empty body would break no other rule. A short one that hands over to a command, file or skill says something.
    if len(body.strip().encode()) < SMALLEST_BODY_BYTES and not re.search(r"[`/]|\w[.:-]\w", body):
        fix = "Write the steps, the rules and the result that the description promises."
        yield "empty-body", Weakness(skill.path, _body_start(skill), "the body says next to nothing", fix)
    yield from _any_skill(toolkit, skill, prefix="")
    if (size := len(body.encode())) > HEAVY_BODY_BYTES and _body_lines(skill) <= MAX_BODY_LINES:
        problem = f"the body has {size:,} bytes. Claude Code keeps only about {HEAVY_BODY_BYTES:,} when it compacts"
        yield "heavy-body", Weakness(skill.path, 1, problem, _SHORTEN)
    if (size := len(description_of(skill))) > LONGEST_DESCRIPTION:
        fix = f"Cut the description to {LONGEST_DESCRIPTION:,} characters: every conversation pays for it."
        yield "long-description", _in_description(skill, f"has {size:,} characters", fix)


def general_agent(_: Toolkit, agent: Component) -> Faults:
    yield from _tools(agent)
    if not _HANDS_BACK.search(body_of(agent)):
        yield "no-report", _at_end(agent, "it never says what to hand back", "Say what its last message must hold.")


def ywc_skill(toolkit: Toolkit, skill: Component) -> Faults:
    style, description = toolkit.config.grade.style, description_of(skill)
    yield from _any_skill(toolkit, skill, style.name_prefix)
    if not str(skill.frontmatter.get("name", skill.name)).startswith(style.name_prefix):
        fix = f"Start the name with `{style.name_prefix}`."
        yield "house-style", Weakness(skill.path, key_line(skill, "name"), "the name lacks the house prefix", fix)
    yield from (("house-style", found) for found in _style(toolkit, skill))
    readmes = {name: toolkit.tree.document(join(skill.folder or ".", name)) for name in style.readmes}
    if missing := ", ".join(name for name, readme in readmes.items() if not readme.text.strip()):
        yield "missing-readme", Weakness(skill.path, 1, f"missing or empty: {missing}", f"Write {missing}.")
    if (is_long := len(description) >= LONG_DESCRIPTION) or re.search(r"Step \d", description):
        problem = f"has {len(description)} characters" if is_long else "lists steps"
        fix = f"Say only when to use the skill, in under {LONG_DESCRIPTION} characters: every conversation pays for it."
        yield "long-description", _in_description(skill, problem, fix)
    for path in _reference_files(toolkit, skill):
        if (lines := len(toolkit.tree.document(path).text.splitlines())) < SMALLEST_REFERENCE:
            problem = f"this reference has {lines} lines, under {SMALLEST_REFERENCE}"
            yield "tiny-reference", Weakness(path, 1, problem, "Move it into SKILL.md, which saves a read.")
            break


def ywc_agent(toolkit: Toolkit, agent: Component) -> Faults:
    style, body, model = toolkit.config.grade.style, body_of(agent), str(agent.frontmatter.get("model") or "")
    yield from _tools(agent)
    if not re.search(r"Status\** ?:", body) and not any(marker in body for marker in style.status_markers):
        fix = "Have it end with `Status:`, one of a fixed set of states, and the next action."
        if re.search(r"output|format|return", body.lower()):
            yield "no-status", _at_end(agent, "its report has no `Status:` line", fix)
        else:
            yield "no-report", _at_end(agent, "it never says what to hand back", fix)
    roles = (("opus", style.opus_roles), ("haiku", style.haiku_roles))
    due = next((tier for tier, words in roles if any(loosely(w) in loosely(agent.name) for w in words)), "sonnet")
    tier = next((tier for tier in _TIERS if tier in model.lower()), None)
    if tier == due:
        return
    if tier is None:
        rule, problem = ("loose-model", f"`{model}` is no fixed tier") if model else ("no-model", "it names no model")
    else:
        rule, problem = "strong-model" if _TIERS.index(tier) > _TIERS.index(due) else "weak-model", f"it runs on {tier}"
    fix = f"Set `model: {due}`, or change the roles under `grade.style` in harness.yaml."
    yield rule, Weakness(agent.path, key_line(agent, "model"), f"{problem}; its name suggests {due}", fix)


def vague_advice(document: Document) -> Iterator[Weakness]:
    """Finds empty or soft advice, which moves no score."""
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


def _any_skill(toolkit: Toolkit, skill: Component, prefix: str) -> Faults:
    def exists(name: str) -> bool:
        return any(toolkit.called(kind, name) for kind in ("skill", "agent", "command"))

    document, body = skill.document, body_of(skill)
    if (lines := _body_lines(skill)) > MAX_BODY_LINES:
        problem, line = f"the body has {lines} lines, over {MAX_BODY_LINES}", _body_start(skill) + MAX_BODY_LINES
        yield "huge-body" if lines > FAR_TOO_LONG else "long-body", Weakness(skill.path, line, problem, _SHORTEN)
    for match in _AT_NAME.finditer(document.text, document.frontmatter.end):
        if toolkit.called("skill", match[1]) or (prefix and match[1].startswith(prefix)):
            problem, line = f"`{match[0]}` refers to a skill as a file to load", document.line_at(match.start())
            yield "forced-load", Weakness(skill.path, line, problem, "Name the skill without the @.")
            break
    if unused := [path for path in _reference_files(toolkit, skill) if basename(path) not in body]:
        fix = "Point to it from SKILL.md, or remove it."
        yield "unused-reference", Weakness(unused[0], 1, "the body never names this reference", fix)
    pointers = re.finditer(
        rf"\buse /?({re.escape(prefix)}[\w-]*\w)" if prefix else _POINTER, description_of(skill), re.A
    )
    if dead := [name for match in pointers if not exists(name := match[match.lastindex or 0])]:
        problem = f"points to `{dead[0]}`, which the toolkit doesn't have"
        yield "dead-pointer", _in_description(skill, problem, "Name a skill or agent that exists.")


def _style(toolkit: Toolkit, skill: Component) -> Iterator[Weakness]:
    style, description = toolkit.config.grade.style, description_of(skill)
    if not _EXCLUSION.search(description):
        fix = 'Add "Do not use for …", and name the skill to use instead.'
        yield _in_description(skill, "doesn't say when not to use it", fix)
    if not description.startswith(style.description_prefix):
        yield _in_description(skill, "lacks the house prefix", f"Start it with `{style.description_prefix}`.")
    if lacking := ", ".join(s for s in style.description_scripts if not re.search(_SCRIPTS[s], description)):
        yield _in_description(skill, f"has no {lacking} text", f"Add triggers in {lacking}.")
    if style.opening not in body_of(skill)[:OPENING_REACH]:
        problem = f"`{style.opening}` isn't in the body's first {OPENING_REACH} characters"
        yield Weakness(skill.path, _body_start(skill), problem, "Put it right below the title.")
    for title, least in style.tables.items():
        section = next((found for found in sections(skill.document) if found.title.startswith(title)), None)
        rows = len(table_rows(section.text)) if section else 0
        if rows < least:
            problem = f"`{title}` has {rows} of {least} table rows" if section else f"there is no section `{title}`"
            fix = f"Give `## {title}` a table of at least {least} rows."
            yield Weakness(skill.path, section.line if section else _body_start(skill), problem, fix)


def _tools(agent: Component) -> Faults:
    matter, line = agent.document.frontmatter, key_line(agent, "tools")
    granted = {name.partition("(")[0] for name in matter.names("tools")}
    denied = {name.partition("(")[0] for name in matter.names("disallowedTools")}
    has_all = "*" in granted or matter.values.get("tools") is None
    if has_all and not denied:
        problem = "it is granted every tool" if granted else "it has no `tools`, so it inherits every tool"
        yield "every-tool", Weakness(agent.path, line, problem, "List the tools that its job needs in `tools`.")
        return
    held = ", ".join(tool for tool in _MUTATING if (has_all or tool in granted) and tool not in denied)
    role = description_of(agent).partition("Triggers:")[0]
    if held and _READS.search(f"{agent.name} {role}") and not _WRITES.search(re.split("—|--", role)[0]):
        problem = f"its role only reads, and it holds {held}"
        yield "reader-can-write", Weakness(agent.path, line, problem, f"Drop {held}.")


def _reference_files(toolkit: Toolkit, skill: Component) -> list[str]:
    folder = join(skill.folder or ".", "references")
    return [join(folder, name) for name in sorted(toolkit.tree.listing(folder).files) if name.endswith(".md")]


def _body_lines(skill: Component) -> int:
    return body_of(skill).strip("\n").count("\n") + 1


def _in_description(skill: Component, problem: str, fix: str) -> Weakness:
    return Weakness(skill.path, key_line(skill), f"the description {problem}", fix)


def _body_start(skill: Component) -> int:
    return skill.document.line_at(len(skill.document.text) - len(body_of(skill).lstrip("\n")))


def _at_end(agent: Component, problem: str, fix: str) -> Weakness:
    return Weakness(agent.path, agent.document.line_at(len(agent.document.text.rstrip())), problem, fix)
