"""Tells, by where they are, the files that look like components of a toolkit but aren't."""

from harness.toolkit.patterns import regex
from harness.toolkit.tree import Tree, join

MIRROR = "copy for another tool"

_OTHER_TOOLS = frozenset({"codex", "openclaw", "opencode", "cursor", "gemini", "kiro", "windsurf", "copilot"})
_BY_NAME = {
    **dict.fromkeys(("test", "tests", "__tests__", "testdata", "test-data", "e2e", "evals"), "test fixture"),
    **dict.fromkeys(("fixture", "fixtures", "__fixtures__", "test-fixtures"), "test fixture"),
    **dict.fromkeys(("template", "templates", "_template", "_templates", "boilerplate"), "template"),
    **dict.fromkeys(("example", "examples", "samples"), "example"),
    **dict.fromkeys(("i18n", "l10n", "locales", "translations"), "translation"),
    **dict.fromkeys(("dist", "vendor", "third_party", "references", "site-packages"), "built or vendored copy"),
}
_ARCHIVE = regex(r"(?:.*/)?[._]?(?:archived?|deprecated|attic|backups?)/")
_LANGUAGE = regex(r"[a-z]{2}")
_LOCALE = regex(r"[a-z]{2}[-_](?:[A-Z]{2}|Han[st]|cn|tw|br|jp|kr)")


def is_about_another_tool(name: str) -> bool:
    return not _OTHER_TOOLS.isdisjoint(name.lower().split("-"))


def is_set_aside(tree: Tree, path: str) -> bool:
    """Whether Claude Code isn't meant to load it as it lies."""
    return _is_archived(tree, path) or _is_another_programs(tree, path)


def _is_another_programs(tree: Tree, path: str) -> bool:
    """A Python package that has code among its `skills/` loads them by its own rules."""
    package, found, _ = path.partition("/skills/")
    files = tree.listing(f"{package}/skills").files if found else ()
    return "__init__.py" in files and sum(name.endswith(".py") for name in files) > 1


def _is_archived(tree: Tree, path: str) -> bool:
    """Whether it lies in a folder of retired things, and not in a skill, command or plugin that has such a name."""
    if not (match := _ARCHIVE.match(path)):
        return False
    inside = tree.listing(match[0].rstrip("/"))
    is_loaded = not {"agents", "commands", "plugins"}.isdisjoint(match[0].split("/")[-3:])
    return not (is_loaded or "SKILL.md" in inside.files or ".claude-plugin" in inside.folders)


def lookalike(tree: Tree, home: str) -> str | None:
    """What the contents of `home`, a folder that holds skills, agents or commands, are instead."""
    folder = "."
    for name in home.split("/") if home != "." else ():
        above, folder = folder, join(folder, name)
        inside = tree.listing(folder).folders
        if ".claude-plugin" in inside and above.rpartition("/")[2] == "plugins":
            continue  # a plugin may have any name
        if reason := _BY_NAME.get(name.lower()):
            return reason
        if _LOCALE.fullmatch(name) or (_LANGUAGE.fullmatch(name) and above.rpartition("/")[2] in ("docs", "doc")):
            return "translation"
        is_hidden = name.startswith(".") and name not in (".claude", ".claude-plugin")
        is_foreign_plugin = ".claude-plugin" not in inside and any(f".{tool}-plugin" in inside for tool in _OTHER_TOOLS)
        if is_hidden or is_foreign_plugin or name in _OTHER_TOOLS:
            return MIRROR
    return None
