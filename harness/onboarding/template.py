"""Finds a toolkit's own template of a skill, and fills it in."""

import re
from textwrap import dedent

from harness.spec.yamlfile import scalar
from harness.toolkit.layout import is_about_another_tool
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import Document

_OWN_KEYS = {"name", "description"}
_TEMPLATE = re.compile(
    r"(?i)(?:.*/)?(?:[._]?templates?/(?:skills?/)?skill\.md|[._]?(?:skill[-_])?template(?:-skill)?/skill\.md"
    r"|_?skill[-_.]template\.md|template[-_.]skill\.md|templates?/skill\.md\.(?:template|tmpl))"
)


def own_template(toolkit: Toolkit) -> Document | None:
    """The one nearest the root. A page that shows the template in a fence gives that fence's text."""
    skills = {skill.path for skill in toolkit.skills}
    paths = (path for path in toolkit.tree.files_under(".") if _TEMPLATE.fullmatch(path) and path not in skills)
    for path in sorted(paths, key=lambda path: (path.count("/"), path)):
        page = toolkit.tree.document(path)
        fenced = (_inside(page.text, block.start) for block in page.structure.code_blocks)
        for found in (page, *(Document(path, text) for text in fenced)):
            is_skill = found.text.startswith("---") and found.body_start and found.frontmatter.lines.keys() & _OWN_KEYS
            if is_skill and not is_about_another_tool(re.sub(r"[/._]", "-", path)):
                return found
    return None


def _inside(text: str, start: int) -> str:
    """What a fence holds, with the fences that are nested in it."""
    opening, *lines = text[start:].split("\n")
    outer, depth = opening.removesuffix(opening.lstrip("`")), 1
    for number, line in enumerate(lines):
        if outer and line.lstrip().startswith(outer):
            depth += 1 if line.strip(" `") else -1
            if not depth:
                return dedent("\n".join(lines[:number])) + "\n"
    return ""


def filled(template: Document, name: str, title: str, skill_class: str | None) -> str:
    """With the name wherever the template's placeholder for it stands, and with the class."""
    head, _, body = template.text.removeprefix("---").partition("\n---")
    if (placeholder := re.search(r"(?m)^name: *[\"']?([^\s\"'#][^\"'#\n]*?)[\"']? *(?:#.*)?$", head)) and re.search(
        r"\W", placeholder[1]
    ):
        head, body = (part.replace(placeholder[1], name) for part in (head, body))
    head = f"\nname: {scalar(name)}" + re.sub(r"\nname:.*", "", head)
    # In YAML, a placeholder in brackets would be a list, and a colon would start a map.
    head = re.sub(r"(?m)^(description: *)([\[{<].*|[^\s\"'|>].*: .*)", lambda line: line[1] + scalar(line[2]), head)
    if skill_class:
        stated = f"class: {scalar(skill_class)}"
        head, count = re.subn(r"(?m)^( *)class:.*", lambda line: line[1] + stated, head)
        if not count:
            head, count = re.subn(r"\nmetadata: *\n( +)", lambda line: f"{line[0]}{stated}\n{line[1]}", head)
        head += "" if count else f"\n{stated}" if "\nmetadata:" in head else f"\nmetadata:\n  {stated}"
    return f"---{head}\n---" + re.sub(r"(?m)^# [\[{<].*[\]}>]$", f"# {title}", body, count=1)
