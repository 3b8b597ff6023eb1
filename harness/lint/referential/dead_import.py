"""An `@` import names a file that doesn't exist.

Nothing is attached, and the model goes on without it. A path that may be in the user's project, such as
`@package.json` or `@src/app.ts`, is passed over.

Before:

    Follow @stile.md.

After:

    Follow @style.md.
"""

from harness.lint.missing_files import MissingFiles
from harness.lint.rule import Problems, Severity, Subject
from harness.prose.context import is_an_output, is_hypothetical, is_placeholder, sentence_parts
from harness.prose.lazy_regex import regex
from harness.toolkit.locating import is_in_every_project, locate
from harness.toolkit.references import teaches_authoring
from harness.toolkit.references.files import imports

SEVERITY = Severity.WARNING
GROUPED = True

_SIGN = regex(r"@(?<![^\s(]@)[\w./-]+\.[a-z]")
_FILE = regex(r"[\w./-]+\.(?:md|txt|sh|py|[jt]s|json|ya?ml|dot)")
_OWN = regex(r"(?:\.\.?/)*[\w-]+\.(?:md|sh|dot)|\.\./.*|(?:\./)?(?:\.claude/)?(?:skills|agents|commands|references)/.*")
_HERE = regex(r"(?i)\b(?:this|the skill's) (?:folder|directory|skill)\b")


def check(subject: Subject) -> Problems:
    tree = subject.toolkit.tree
    missing = MissingFiles(tree)
    for owner in subject.components:
        document = owner.document
        for found in imports(document) if _SIGN.search(document.text) and not teaches_authoring(owner) else ():
            target = found.target
            if not _FILE.fullmatch(target) or found.offset < document.body_start or locate(tree, found, owner):
                continue
            if is_placeholder(target) or is_in_every_project(target) or found.negated or is_hypothetical(found):
                continue
            looks_own = (owner.folder or "/" in target) and _OWN.fullmatch(target) and target == target.lower()
            is_own = looks_own or _HERE.search("".join(sentence_parts(found))) or missing.is_a_slip(found, owner)
            is_a_dead_path = any(path.offset == found.offset + 1 for path, _ in subject.graph.bundled_paths(owner))
            if is_own and not is_a_dead_path and not is_an_output(found) and missing.is_certain(found, owner):
                yield missing.problem(found, owner, found.span, f"There is no file `{target}` to import.", None)
