"""A skill points to a file of its own that it doesn't have.

The model looks for it, and then makes do without. After `${CLAUDE_SKILL_DIR}`, `${CLAUDE_PLUGIN_ROOT}` or `{baseDir}`
it is an error. It is a warning for a path under `references/`, and under `scripts/`, `assets/` and the like if the
skill has that folder or the words say that the file comes with it. So is a script that is to be run, unless any
project may have it, as with `scripts/test.sh`. Other paths are taken to be the user's, as are files that are to be
written. In a supporting file, each is a step milder, unless a real path is a slip away.

Before:

    Run `${CLAUDE_SKILL_DIR}/scripts/scan.sh`.

After:

    Run `${CLAUDE_SKILL_DIR}/scripts/scan.py`.
"""

import re
from functools import lru_cache
from posixpath import basename

from harness.lint.missing_files import MissingFiles, is_built
from harness.lint.referential import dead_link
from harness.lint.rule import Problems, Severity, Subject
from harness.prose import context
from harness.prose.lazy_regex import regex
from harness.prose.markdown import covering
from harness.toolkit.model import Component
from harness.toolkit.references import Certainty, Reference, is_a_guide, is_sample_file, teaches_authoring
from harness.toolkit.references.files import CUSTOMARY_FOLDERS
from harness.toolkit.tree import Document, is_within, join, normalise, parent

SEVERITY = Severity.ERROR
GROUPED = True

_IF_THERE = regex(r"\b(?:if (?:available|present|any)|planned|future|todo|coming soon)\b", re.I)
_OF_A_SKILL = regex(r"/SKILL\.md$|(?:^|/)(?:references?|shared|_shared)/")
_FILLED_ON_USE = ("data", "images", "output", "outputs", "logs", "cache", "state", "reports", "memory")
_GOES_ON = regex(r"(?: [\w-]+){1,5}\.\w{1,5}`")
"""The rest of a file's name that has spaces in it."""
_THE_USERS = regex(
    r"\b(?:(?:project|repo|repository|codebase|user)(?:['’]s| root| has)|their|its(?= `)|clone"
    r"|(?:each|every) (?:project|repo)"
    r"|(?:in|from|of) (?:the|your|this|a) (?:\w+ )?(?:project|repo|repository|codebase|workspace))\b",
    re.I,
)
_BROUGHT = regex(r"\b(?:bundled|(?:this|the) skill|skill['’]s|ships? with|included)\b", re.I)
_POINTED_TO = regex(r"\b(?:see|read|load|consult|follow|reference|template)\b\W*(?:in\W+)?\Z", re.I)
_LIST_OF_FILES = regex(r"\b(?:resources|references?|assets|bundled|supporting files)\b", re.I)
_RUN = regex(
    r"\b(?:run|execute|call|invoke|use|using|with|via)\b:?\s+(?:the\s+)?(?:script\s+)?\**`(?:[\w.]+ ){0,2}\Z", re.I
)
_PROJECT_SCRIPT = regex(
    r"(?:\b|_)(?:tests?|lint|build|deploy|release|publish|setup|install|bootstrap|ci|format|fmt|dev|start|serve|migrate"
    r"|seed|clean|check|verify)(?:\b|_)"
)
_ELSEWHERE = regex(r"`(?:[~/]|<)[^`]*[/\\]`")
"""A folder outside the toolkit, from which the paths of a list may count."""
_OF_SOME_SKILL = regex(r"(?:\bskill['’]s|スキルの|스킬의|(?:技能|skill) ?[的中])\W*\Z", re.I)
_OF_THIS_SKILL = regex(r"(?:\b(?:this|the) skill|このスキル|이 스킬|本 ?(?:技能|skill))\S*\W*\Z", re.I)
_SHELLS = ("sh", "bash", "zsh", "shell", "console", "!", "")
_NAMES = regex(r"[\w-]+")


def check(subject: Subject) -> Problems:
    """What a file also links to is one fault, which `dead-link` has, unless it is graver here."""
    problems, gravity = list(_dead_paths(subject)), [None, *Severity].index
    links = dead_link.check(subject) if problems and "dead-link" not in subject.toolkit.config.rules else ()
    linked = {(link.path, link.cause): gravity(link.severity) for link in links}
    yield from (it for it in problems if gravity(it.severity) < linked.get((it.path, it.cause), len(Severity) + 1))


def _dead_paths(subject: Subject) -> Problems:
    missing = MissingFiles(subject.toolkit.tree)
    for owner in subject.components:
        for reference, path in subject.graph.bundled_paths(owner):
            if not path and _is_meant(subject, reference, owner) and missing.is_certain(reference, owner):
                severity = _severity(reference, owner, is_a_slip=missing.is_a_slip(reference, owner))
                message = f"There is no file `{reference.target}`."
                yield missing.problem(reference, owner, reference.span, message, severity)


def _severity(reference: Reference, owner: Component, *, is_a_slip: bool) -> Severity:
    if not is_a_slip and _is_doubtful(reference, owner):
        return Severity.NOTICE
    is_certain = reference.certainty is Certainty.CERTAIN and (is_a_slip or reference.document is owner.document)
    return Severity.ERROR if is_certain else Severity.WARNING


def _is_doubtful(reference: Reference, owner: Component) -> bool:
    """Supporting files are often guides or copies, and a skill's `data/` fills up as it is used."""
    is_supporting, folder = reference.document is not owner.document, reference.target.removeprefix("./").split("/")[0]
    if teaches_authoring(owner):
        return True
    if reference.certainty is Certainty.CERTAIN:
        return is_supporting and is_a_guide(reference.document)
    if folder.startswith(("$", "{")):
        return True  # a folder or a name without a type, which is often made on use
    if folder == "..":
        return not (_OF_A_SKILL.search(reference.target) or reference.target.startswith("../../"))
    return is_supporting or folder in _FILLED_ON_USE


def _is_meant(subject: Subject, reference: Reference, owner: Component) -> bool:
    document = reference.document
    end = reference.offset + len(reference.target)
    if reference.certainty < Certainty.CERTAIN and _GOES_ON.match(document.text, end):
        return False
    if is_built(reference.target) or context.is_placeholder(reference.target) or is_sample_file(document, owner):
        return False
    before, after = context.sentence_parts(reference)
    if reference.target.startswith(("$", "{")):
        is_own = _is_rooted_here(reference, owner) and _is_shipped(subject, reference, owner)
    else:
        is_own = _is_bundled(subject, reference, owner, before, after)
    if not is_own or covering(document.structure.links, reference.offset):
        return False
    if _IF_THERE.search(context.heading_above(reference)):
        return False
    return not reference.negated and not context.is_hypothetical(reference) and not context.is_an_output(reference)


def _is_rooted_here(reference: Reference, owner: Component) -> bool:
    """A guide to writing plugins is full of such paths, and an agent's `{baseDir}` is that of its caller."""
    document = reference.document
    block = covering(document.structure.code_blocks, reference.offset)
    if block and block.text.partition(" ")[0] not in _SHELLS:
        return False
    if "PLUGIN_ROOT" in reference.target:
        return owner.plugin is not None and not document.has("plugin.json", "hooks.json")
    return owner.kind == "skill"


def _is_shipped(subject: Subject, reference: Reference, owner: Component) -> bool:
    """A folder or a hidden file is often made on use, and some skills have a `{baseDir}` of their own meaning."""
    tree, (variable, first, *_) = subject.toolkit.tree, reference.target.split("/")
    if "/." in reference.target.replace("/..", ""):
        return False
    if reference.certainty is not Certainty.CERTAIN:
        return bool(first) and (first in CUSTOMARY_FOLDERS or bool(MissingFiles(tree).respelt(reference, owner)))
    is_folder = first in CUSTOMARY_FOLDERS or first in tree.listing(owner.folder or ".").folders
    return variable.startswith("$") or is_folder or first.endswith((".md", ".sh", ".py"))


def _is_bundled(subject: Subject, reference: Reference, owner: Component, before: str, after: str) -> bool:
    document, folder = reference.document, reference.target.removeprefix("./").partition("/")[0]
    block = covering(document.structure.code_blocks, reference.offset)
    if folder == "..":
        path = normalise(parent(document.path), reference.target) or "."
        is_in_toolkit = subject.toolkit.tree.is_folder(parent(path)) or _OF_A_SKILL.search(path)
        return not block and reference.target.endswith(".md") and bool(is_in_toolkit)
    if not owner.folder or _THE_USERS.search(before + after) or _names_another_skill(subject, owner, before + after):
        return False
    if _ELSEWHERE.search(context.list_lead(reference)):
        return False
    if "→" in before[-30:] + after[: len(reference.target) + 4]:
        return False  # it shows how a name is changed
    has_folder = folder in subject.toolkit.tree.listing(owner.folder).folders
    if not has_folder and _is_under_another(document, owner, folder):
        return False
    if "/." in reference.target.removeprefix("./") or _is_a_copy(subject, reference, before, after):
        return False
    if len(document.find("skill.md")) - len(document.find("/skill.md")) > 2:
        return False  # a guide to writing skills
    if block:
        is_command = block.text in _SHELLS and block.text != "" and not reference.target.startswith("./")
        is_code = folder in CUSTOMARY_FOLDERS or reference.target.endswith((".py", ".sh", ".js"))
        return is_command and has_folder and is_code and document is owner.document
    if (
        (has_folder and folder in CUSTOMARY_FOLDERS)
        or folder == "references"
        or (folder == "reference" and MissingFiles(subject.toolkit.tree).respelt(reference, owner))
        or _BROUGHT.search(before + after)
    ):
        return True
    if not has_folder and reference.target.count("/") > 2:
        return False  # a web framework's project has such folders too
    is_helper = _RUN.search(before[-60:]) and not _PROJECT_SCRIPT.search(reference.target)
    is_pointed_to = is_helper if folder == "scripts" else _POINTED_TO.search(before[-40:])
    opens_item = not before.strip(" \n-*`|")
    return bool(is_pointed_to or (opens_item and _LIST_OF_FILES.search(context.heading_above(reference))))


def _is_under_another(document: Document, owner: Component, folder: str) -> bool:
    """Whether the text also has the folder within some other one, for which the short path may stand."""
    return any(name not in (owner.name, "skills") and not name.isupper() for name in _folders_above(document, folder))


@lru_cache(maxsize=64)
def _folders_above(document: Document, folder: str) -> set[str]:
    return set(re.findall(rf"`([\w-]+)/{re.escape(folder)}/", document.text))


def _is_a_copy(subject: Subject, reference: Reference, before: str, after: str) -> bool:
    """Whether the toolkit has this path among its templates, or under a folder or skill that the sentence names."""
    ending = "/" + reference.target.removeprefix("./")
    namesakes = subject.toolkit.tree.by_name(".").get(basename(ending), ())
    folders = [path.removesuffix(ending) for path in namesakes if path.endswith(ending)]
    if any(is_within(folder, join(parent(reference.document.path), "templates")) for folder in folders):
        return True
    if folders and _OF_SOME_SKILL.search(before) and not _OF_THIS_SKILL.search(before):
        return True
    holders = {basename(folder) for folder in folders}
    return not holders.isdisjoint(_NAMES.findall((before + after).replace(reference.target, "")))


def _names_another_skill(subject: Subject, owner: Component, sentence: str) -> bool:
    names = {name for name in _NAMES.findall(sentence) if "-" in name and name != owner.name}
    return any(subject.toolkit.called("skill", name) for name in names)
