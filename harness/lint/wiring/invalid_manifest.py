"""A value in plugin.json or marketplace.json has a shape that Claude Code refuses.

One such value keeps the whole plugin from loading, or from being installed. Paths start with `./`. `agents` lists
files and not folders, and `hooks` and `mcpServers` name `.json` files. A marketplace needs an `owner` and a list of
`plugins`, each with a `name` and a `source`. An entry with `"strict": false` may not list components if its plugin has
a plugin.json too.

Before:

    {"name": "kit", "agents": "./agents/"}

After:

    {"name": "kit", "agents": ["./agents/auditor.md"]}
"""

from harness.lint.rule import Problem, Problems, Severity, Subject, about
from harness.lint.wiring._shapes import LIST, OBJECT, SWITCH, TEXT, TEXTS, Shape, misfits, misshapen, unknown_choice
from harness.toolkit.tree import Tree, normalise, parent
from harness.toolkit.wiring import Declared

SEVERITY = Severity.ERROR

_NO_LOAD = "The whole plugin fails to load."
_NO_INSTALL = "This plugin can't be installed."
_NO_MARKETPLACE = "The marketplace can't be added."
_PERSON = Shape('an object such as {"name": "…"}', lambda value: OBJECT.fits(value) and TEXT.fits(value.get("name")))
_MANIFEST = {"version": TEXT, "defaultEnabled": SWITCH, "dependencies": LIST, "userConfig": OBJECT}
# A plugin.json with a wrong one of these loads all the same.
_ENTRY = {"name": TEXT, "author": _PERSON, "keywords": TEXTS, "tags": TEXTS, "category": TEXT, "strict": SWITCH}
_OPTION = {"type": TEXT, "title": TEXT, "description": TEXT}
_ENDINGS = {"skills": "", "commands": "", "outputStyles": "", "agents": ".md", "hooks": ".json", "mcpServers": ".json"}
_SOURCES = {
    "github": ("repo",),
    "url": ("url",),
    "git-subdir": ("url", "path"),
    "npm": ("package",),
    "archive": ("url",),
    "command": ("command",),
}
_PATH = Shape('a path such as "./folder/name"', TEXT.fits)
_SOURCE = Shape('a path that starts with `./`, or an object such as {"source": "github", "repo": "a/b"}', TEXT.fits)


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    for manifest, scope in subject.wiring.manifests:
        assert scope.plugin
        if manifest.parent is None:
            yield from _plugin(manifest, _NO_LOAD)
        elif manifest["strict"].value is False and scope.plugin.manifest:
            yield from _conflict(manifest, scope.plugin.manifest)
        for key in _ENDINGS:
            for path in manifest[key].one_or_many():
                yield from _path(tree, scope.plugin.root, path, _NO_INSTALL if manifest.parent else _NO_LOAD)
    for marketplace in subject.wiring.marketplaces:
        yield from misfits(marketplace, {"owner": _PERSON, "plugins": LIST}, _NO_MARKETPLACE, ("owner", "plugins"))
        yield from _spaced_name(marketplace, _NO_MARKETPLACE)
        for entry in marketplace["plugins"].items():
            yield from _entry(tree, marketplace, entry)


def _plugin(manifest: Declared, effect: str) -> Problems:
    yield from misfits(manifest, _MANIFEST, effect)
    yield from _spaced_name(manifest, effect)
    for option in manifest["userConfig"].members():
        yield from misfits(option, _OPTION, effect, required=_OPTION)
        yield from unknown_choice(option["type"], ("string", "number", "boolean", "directory", "file"), effect)


def _spaced_name(manifest: Declared, effect: str) -> Problems:
    if " " in (name := manifest["name"].text):
        better = "-".join(name.lower().split())
        yield about(manifest["name"], f"The name `{name}` holds a space. {effect}", f"Call it `{better}`.")


def _conflict(entry: Declared, manifest: str) -> Problems:
    if key := next((key for key in ("skills", "agents", "commands", "hooks") if entry[key].exists), None):
        message = f"This entry isn't strict and lists `{key}`, but {manifest} defines the plugin too. {_NO_LOAD}"
        yield about(entry["strict"], message, 'Remove `"strict": false`, or that file.', cause="conflict")


def _path(tree: Tree, root: str, path: Declared, effect: str) -> Problems:
    key, text = path.name, path.text
    if not isinstance(path.value, str):
        is_inline = key in ("hooks", "mcpServers") or path.key == "commands"
        if not (is_inline and isinstance(path.value, dict)):
            yield misshapen(path, _PATH, effect)
    elif not text.endswith(_ENDINGS[key]) and not text.endswith((".mcpb", ".dxt")):
        remedy = f"List each file, or remove `{key}`: the usual place is read without it."
        yield about(path, f"`{key}` takes only `{_ENDINGS[key]}` files, and `{text}` is none. {effect}", remedy)
    elif not text.startswith("./") and (key, text) != ("skills", ".") and not text.startswith("https://"):
        yield _undotted(tree, root, path, effect)


def _undotted(tree: Tree, root: str, path: Declared, effect: str) -> Problem:
    plain = path.text.removeprefix("${CLAUDE_PLUGIN_ROOT}/")
    target = None if ".." in plain.split("/") else normalise(root, plain)
    better = f"./{plain}" if target and (tree.is_file(target) or tree.is_folder(target)) else None
    remedy = f"Write `{better}`." if better else f"Write it as {(_SOURCE if path.name == 'source' else _PATH).words}."
    message = f"`{path.text}` doesn't start with `./`. {effect}"
    return about(path, message, remedy, write=better, cause=path.document.path)


def _entry(tree: Tree, marketplace: Declared, entry: Declared) -> Problems:
    if not isinstance(entry.value, dict):
        yield misshapen(entry, OBJECT, _NO_INSTALL)
        return
    yield from misfits(entry, _ENTRY, _NO_INSTALL, required=("name",))
    yield from _plugin(entry, _NO_INSTALL)
    source = entry["source"]
    if kind := source["source"].text:
        yield from unknown_choice(source["source"], _SOURCES, _NO_INSTALL)
        yield from misfits(source, dict.fromkeys(_SOURCES.get(kind, ()), TEXT), _NO_INSTALL, _SOURCES.get(kind, ()))
    elif not source.text:
        yield misshapen(source, _SOURCE, _NO_INSTALL)
    elif not source.text.startswith("./") and source.text != ".":
        is_bare_name = marketplace["metadata"]["pluginRoot"].text and "/" not in source.text
        if not is_bare_name:
            yield _undotted(tree, parent(parent(marketplace.document.path)), source, _NO_INSTALL)
