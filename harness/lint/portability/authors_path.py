"""A command, hook or server uses a path in one person's home folder.

Nobody else has that folder. Sample output and made-up names, such as `/Users/you`, are passed over.

Before:

    Run `python3 /Users/kim/src/kit/skills/review/scripts/scan.py`.

After:

    Run `python3 ${CLAUDE_SKILL_DIR}/scripts/scan.py`.
"""

import re
from collections.abc import Iterator

from harness.lint.rule import Problems, Severity, Subject, about, problem_at
from harness.lint.steps import steps
from harness.prose.context import is_hypothetical
from harness.prose.instructions import Place
from harness.prose.lazy_regex import regex
from harness.prose.markdown import Span, covering
from harness.toolkit.model import Component, shell_lines
from harness.toolkit.references import Reference, Relation

LAYER = 2
SEVERITY = Severity.WARNING
GROUPED = True

_HOME = regex(
    r"(?<![\w.:/}~-])(?:/Users/|/home/|[A-Z]:[\\/]+Users[\\/]+)"
    r"(?!(?i:you\w*|your-\w+|me|my\w+|user\w*|name|x+|foo|example|someone|alice|bob|john\w*|jane\w*|shared|public|runner"
    r"|claude|ubuntu|node|vscode|app\w*|agent|sandbox|linuxbrew|jovyan|ec2-user|pi|site|oai)[\\/])\w[\w.-]*(?=[\\/])"
)
_USES = regex(r"(?i)\b(?:run|execute|call|read|load|open|use|see|follow|source|cd|(?:save|write)\b.* to)\b[^.]*$")
_REMEDY = "Start it from `${CLAUDE_SKILL_DIR}`, `${CLAUDE_PLUGIN_ROOT}`, `${CLAUDE_PROJECT_DIR}` or `~`."


def check(subject: Subject) -> Problems:
    for component in subject.components:
        for home in _homes(component):
            message = f"Only one machine has `{home[0]}`."
            yield problem_at(component.document, Span(*home.span()), message, _REMEDY)
    holders = [*(hook.handler for hook in subject.wiring.hooks), *(server for server, _ in subject.wiring.servers)]
    for value in (value for holder in holders for value in (holder["command"], *holder["args"].items())):
        if (found := _HOME.search(value.text)) and not value.document.path.endswith(".local.json"):
            yield about(value, f"Only one machine has `{found[0]}`.", _REMEDY)


def _homes(component: Component) -> Iterator[re.Match[str]]:
    document = component.document
    if not document.has("/users/", "/home/", "\\users\\"):
        return
    run = sorted([*shell_lines(component), *(step.block for step in steps(component, _HOME))])
    for home in _HOME.finditer(document.text, document.body_start):
        at = home.start()
        if covering(run, at):
            if not re.search(r"(?:^|\s)#|\b(?:grep|rg|echo)\b", document.text[document.text.rfind("\n", 0, at) : at]):
                yield home
        elif not document.in_code_block(at) and not is_hypothetical(Reference(Relation.PATH, home[0], document, at)):
            place = Place(document, at)
            if _USES.search(place.before) and place.is_meant():
                yield home
