"""Adds cases to a case file, and leaves the rest of it as it is, comments and all."""

import yaml

from harness.spec.case_editing import append_cases
from harness.spec.cases import CASES_FOLDER, CaseSpec
from harness.spec.yamltext import scalar
from harness.storage import require_within
from harness.toolkit.model import Component
from harness.verify.project import Project


def case_file_of(project: Project, component: Component) -> str:
    return project.book.files.get(component.key, f"{CASES_FOLDER}/{component.key}.yaml")


def listed_cases(project: Project, component: Component) -> dict[str, CaseSpec]:
    """By name in lower case, as names that differ by case alone would share a snapshot on some systems."""
    return {spec.name.lower(): spec for spec in project.book.file_of(component).cases}


def add_cases(project: Project, component: Component, entries: str) -> None:
    """`entries` is a YAML list."""
    label = case_file_of(project, component)
    path = require_within(project.toolkit.root, label).resolve()
    names = [entry["name"] for entry in yaml.safe_load(entries)]
    has_snapshot = f"{component.key}/default" in project.store.ids()
    if has_snapshot and "default" not in names and not listed_cases(project, component):
        # The first listed case would displace the default one, and orphan its snapshot.
        fixture = project.toolkit.config.fixtures.get(component.key)
        entries = "- name: default\n" + (f"  fixture: {scalar(fixture)}\n" if fixture else "") + entries
    append_cases(path, label, entries)
