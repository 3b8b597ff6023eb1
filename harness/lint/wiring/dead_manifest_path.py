"""A path in plugin.json or marketplace.json leads nowhere.

A plugin whose `source` is missing can't be installed. A missing skill, agent, command or file of hooks is a load
error, and what it was to bring is absent. Paths count from the plugin's root, and a `source` from the folder that holds
`.claude-plugin/`. They can't leave that folder, and they take no wildcards.

Before:

    {"name": "kit", "skills": ["./extras/speling"]}

After:

    {"name": "kit", "skills": ["./extras/spelling"]}
"""

import posixpath

from harness.lint.missing_files import MissingFiles
from harness.lint.rule import Problems, Severity, Subject, about
from harness.toolkit.tree import Tree, is_within, normalise, parent
from harness.toolkit.wiring import Declared

SEVERITY = Severity.ERROR
LAYER = 2

_KEYS = ("skills", "agents", "commands", "hooks", "mcpServers", "outputStyles")


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    for manifest, scope in subject.wiring.manifests:
        for path in (path for key in _KEYS for path in manifest[key].one_or_many()):
            if scope.plugin and path.text.startswith("./"):
                yield from _dead(tree, scope.plugin.root, path, f"It is missing from the plugin's `{path.name}`.")
    for marketplace in subject.wiring.marketplaces:
        root, base = parent(parent(marketplace.document.path)), marketplace["metadata"]["pluginRoot"].text
        for source in (entry["source"] for entry in marketplace["plugins"].items()):
            is_bare_name = base and source.text and "/" not in source.text and source.text != "."
            if source.text.startswith("./") or is_bare_name:
                start = normalise(root, base) if is_bare_name else root
                # A marketplace below the root is often a stray copy, which nobody adds.
                severity = None if root == "." else Severity.NOTICE
                problems = _dead(tree, start, source, "This plugin can't be installed.") if start else ()
                yield from (problem._replace(severity=severity) for problem in problems)


def _dead(tree: Tree, root: str, path: Declared, effect: str) -> Problems:
    target = normalise(root, path.text)
    if not target or not is_within(target, root):
        yield about(path, f"`{path.text}` leads out of its folder. {effect}", "Move what it names inside.")
    elif path.name == "skills" and tree.is_file(target):
        folder = posixpath.dirname(path.text) if path.text.count("/") > 1 else "./"
        message = f"`{path.text}` is a file, and `skills` takes folders, so the plugin loads with an error."
        write = folder if target.endswith("/SKILL.md") else None
        yield about(path, message, f"Write `{folder}`.", write=write, cause=f"{path.document.path} files")
    elif not (tree.is_file(target) or tree.is_folder(target) or MissingFiles(tree).may_be_unseen(target)):
        meant = MissingFiles(tree).only_slip(target)
        better = f"./{posixpath.relpath(meant, root)}" if meant and is_within(meant, root) else None
        remedy = f"Did you mean `{better}`?" if better else "Add it, or remove this path."
        write = better if MissingFiles(tree).is_respelling(target) else None
        yield about(path, f"There is no `{path.text}`. {effect}", remedy, write=write, cause=path.document.path)
