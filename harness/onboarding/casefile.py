"""Adds cases to a case file, and leaves the rest of it as it is, comments and all."""

import tempfile
from pathlib import Path
from textwrap import indent

import yaml

from harness.errors import HarnessError
from harness.onboarding.writing import newline_of, require_within
from harness.toolkit.cases import CASES_FOLDER, CaseFile, CaseSpec
from harness.toolkit.model import Component
from harness.toolkit.yamlfile import read_yaml
from harness.verdicts.assessor import Assessor


def case_file_of(assessor: Assessor, component: Component) -> str:
    return assessor.book.files.get(component.key, f"{CASES_FOLDER}/{component.key}.yaml")


def listed_cases(assessor: Assessor, component: Component) -> dict[str, CaseSpec]:
    """By name in lower case, as names that differ by case alone would share a snapshot on some systems."""
    label = assessor.book.files.get(component.key)
    specs = read_yaml(assessor.toolkit.root / label, CaseFile, label).cases if label else ()
    return {spec.name.lower(): spec for spec in specs}


def add_cases(assessor: Assessor, component: Component, entries: str) -> None:
    """`entries` is a YAML list."""
    label = case_file_of(assessor, component)
    path = require_within(assessor.toolkit.root, label).resolve()
    old = path.read_bytes() if path.exists() else b""
    before = read_yaml(path, CaseFile, label).cases if old else ()
    names = [entry["name"] for entry in yaml.safe_load(entries)]
    if not before and "default" not in names and f"{component.key}/default" in assessor.store.ids():
        # The first listed case would displace the default one, and orphan its snapshot.
        entries, names = f"- name: default\n{entries}", ["default", *names]
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        try:
            draft.write_bytes(_inserted(old.decode(), entries, newline_of(old).decode()).encode())
            after = read_yaml(draft, CaseFile, label).cases
        except (UnicodeError, HarnessError) as error:
            raise _by_hand(label, entries) from error
        if after[: len(before)] != before or [spec.name for spec in after[len(before) :]] != names:
            raise _by_hand(label, entries)
        draft.replace(path)


def _inserted(text: str, entries: str, newline: str) -> str:
    top = yaml.compose(text, yaml.SafeLoader)
    pairs = top.value if isinstance(top, yaml.MappingNode) else []
    listed = next((value for key, value in pairs if key.value == "cases"), None)
    if listed is None:
        start = end = len(text)
        addition = f"cases:\n{indent(entries, '  ')}"
    elif not listed.value:
        start, end = listed.start_mark.index, listed.end_mark.index
        addition = indent(entries, "  ")
    else:
        start = end = listed.end_mark.index
        addition = indent(entries, " " * listed.start_mark.column)
    head = text[:start]
    gap = "" if head.endswith("\n") or not head.lstrip("\ufeff") else "\n"
    return head + (gap + addition).replace("\n", newline) + text[end:]


def _by_hand(label: str, entries: str) -> HarnessError:
    return HarnessError(
        f"{label} is unchanged: cases can be added only to a block list, in a UTF-8 file within the limit of size. "
        f"Put this under `cases` yourself:\n\n{entries}"
    )
