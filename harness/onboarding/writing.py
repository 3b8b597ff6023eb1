"""Writes files for users to read and edit."""

import os
from pathlib import Path

import yaml

from harness.spec.cases import CASES_FOLDER, CaseSpec
from harness.spec.editing import append_cases
from harness.spec.yamlfile import scalar
from harness.storage import require_within, updating
from harness.toolkit.model import Component
from harness.verify.project import Project


def create(path: Path, text: str) -> bool:
    """False if something is there already."""
    if os.path.lexists(path):
        return False
    with updating(path) as write:
        if is_free := not os.path.lexists(path):
            write(text.encode())
    return is_free


def append(path: Path, paragraph: str) -> None:
    """After a blank line, and with the line endings that the file has."""
    with updating(path, follow_link=True) as write:
        old = path.read_bytes() if path.exists() else b""
        gap = "" if not old else "\n" if old.endswith(b"\n") else "\n\n"
        write(old + (gap + paragraph).encode().replace(b"\n", b"\r\n" if b"\r\n" in old else b"\n"))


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
