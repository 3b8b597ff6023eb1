"""A hook, an MCP server or a `!` line starts a script that isn't where the runtime will look.

The hook then guards nothing, the server doesn't start, and the skill aborts. A relative path counts from the user's
working folder, and not from the plugin or the skill. `${CLAUDE_PLUGIN_ROOT}` is set only for a plugin, and
`${CLAUDE_SKILL_DIR}` is empty in a hook. A file that a build may make, or that the command tests for, is passed over.

Before, in a plugin's hooks.json:

    "command": "bash hooks/guard.sh"

After:

    "command": "bash \\"${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh\\""
"""

import posixpath

from harness.lint.missing_files import MissingFiles, is_built
from harness.lint.rule import Problem, Problems, Severity, Subject, problem_at
from harness.lint.wiring._launches import HOOK, LINE, PLUGIN_ROOT, PROJECT_DIR, SERVER, SKILL_DIR, Launch, launches
from harness.toolkit.tree import Tree, is_within, normalise, parent

SEVERITY = Severity.ERROR
GROUPED = True
LAYER = 2

_EFFECTS = {HOOK: "This hook never does its work.", SERVER: "This server doesn't start.", LINE: "This `!` line fails."}


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    for launch in launches(subject):
        if launch.is_optional:
            continue
        problem = _unset_variable(tree, launch)
        if not problem and not (launch.path and tree.is_file(launch.path)):
            problem = _wrong_folder(tree, launch) or _missing(tree, launch)
        if problem:
            yield problem


def _unset_variable(tree: Tree, launch: Launch) -> Problem | None:
    plugin, project, component = launch.scope
    if launch.variable == SKILL_DIR and launch.kind != LINE:
        cause = f"`${{{SKILL_DIR}}}` is empty in a {launch.kind}."
    elif launch.variable == PLUGIN_ROOT and project and not plugin and not component and launch.kind == HOOK:
        cause = f"`${{{PLUGIN_ROOT}}}` is set only for a plugin's hooks."
    elif "$" in launch.written and "${" not in launch.written and launch.kind == SERVER:
        cause = f"No shell reads this, so `${launch.variable}` needs its braces."
    else:
        return None
    return _problem(launch, cause, _remedy(launch, _found_elsewhere(tree, launch) or launch.path))


def _wrong_folder(tree: Tree, launch: Launch) -> Problem | None:
    if launch.variable == SKILL_DIR or (launch.variable == PLUGIN_ROOT and not launch.base):
        return None
    if not (found := _found_elsewhere(tree, launch)) or (launch.kind == LINE and launch.variable == PLUGIN_ROOT):
        return None
    start = "the plugin's root" if launch.variable == PLUGIN_ROOT else "the user's project"
    # The user's project may have a copy that an installer put there, or be this very repository.
    is_doubtful = launch.kind == SERVER or (not launch.base and (launch.variable or ".claude/" in launch.relative))
    cause = f"`{launch.written}` counts from {start}, but the script is {found}."
    return _problem(launch, cause, _remedy(launch, found), Severity.WARNING if is_doubtful else None)


def _missing(tree: Tree, launch: Launch) -> Problem | None:
    path, missing = launch.path, MissingFiles(tree)
    if not path or tree.is_folder(path) or missing.may_be_unseen(path) or is_built(path):
        return None
    if missing.is_ignored_by_git(path):
        return None
    if launch.kind == LINE and launch.variable in (PLUGIN_ROOT, SKILL_DIR):
        return None  # `dead-path` has it
    is_own = launch.variable == PLUGIN_ROOT or ".claude/" in launch.relative
    if launch.kind == LINE and not is_own:
        return None
    meant = missing.only_slip(path)
    better = posixpath.relpath(meant, launch.base) if meant and launch.span.text else None
    if better and launch.relative.startswith("./"):
        better = f"./{better}"
    remedy = f"Did you mean `{better}`?" if better else "Add the script, or remove what starts it."
    message = f"There is no script {path}. {_EFFECTS[launch.kind]}"
    write = better if missing.is_respelling(path) else None
    return problem_at(launch.document, launch.span, message, remedy, None if is_own else Severity.WARNING, write=write)


def _found_elsewhere(tree: Tree, launch: Launch) -> str | None:
    """Where its author may have counted from."""
    plugin, project, component = launch.scope
    folders = (component and component.folder, plugin and plugin.root, parent(launch.document.path), project)
    paths = (normalise(folder, launch.relative) for folder in folders if folder)
    return next((path for path in paths if path and tree.is_file(path)), None)


def _remedy(launch: Launch, path: str | None) -> str:
    plugin, project, component = launch.scope
    variable, base = (PLUGIN_ROOT, plugin.root) if plugin else (PROJECT_DIR, project)
    if launch.kind == LINE and component and component.folder and path and is_within(path, component.folder):
        variable, base = SKILL_DIR, component.folder
    if path and base:
        return f"Write `${{{variable}}}/{posixpath.relpath(path, base)}`."
    return f"Give the path from `${{{variable}}}`."


def _problem(launch: Launch, cause: str, remedy: str, severity: Severity | None = None) -> Problem:
    return problem_at(launch.document, launch.span, f"{cause} {_EFFECTS[launch.kind]}", remedy, severity)
