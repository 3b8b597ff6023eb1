"""Finds a toolkit's case files, and those that would go unread for their name or place."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError, nearest
from harness.spec.cases import CASE_SUFFIXES, CASES_FOLDER, HOOK_PREFIX, CaseFile
from harness.spec.config import CONFIG_FILE
from harness.spec.yamlfile import read_yaml
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import join

_LIKE_THE_FOLDER = (CASES_FOLDER, "case", ".cases")


def case_files(toolkit: Toolkit) -> dict[str, str]:
    """Each file's path, by the key that its name gives."""
    files: dict[str, str] = {}
    paths = list(_entries(toolkit.root, CASES_FOLDER)) if os.path.lexists(toolkit.root / CASES_FOLDER) else []
    for path in paths:
        key, suffix = os.path.splitext(path.removeprefix(f"{CASES_FOLDER}/"))
        if suffix.lower() in CASE_SUFFIXES and files.setdefault(key, path) != path:
            raise HarnessError(f"{files[key]} and {path} are for the same skill. Merge them.")
    keys = {component.key.lower(): component.key for component in toolkit.components}
    for path in set(paths) - set(files.values()):
        meant = keys.get(re.sub(r"(\.ya?ml)?(\.\w+|~)?$", "", path.lower().removeprefix(f"{CASES_FOLDER}/"), count=1))
        if meant and meant not in files and not path.lower().endswith(".md"):
            raise HarnessError(f"{path} isn't read. Rename it to {CASES_FOLDER}/{meant}.yaml.")
    for path, key in _elsewhere(toolkit):
        if _holds_cases(toolkit.root, path):
            raise HarnessError(f"{path} isn't read. Move what it holds to {CASES_FOLDER}/{key}.yaml.")
    return files


def meant_key(name: str, keys: Collection[str]) -> str | None:
    """The key that a stray file is likely for, whatever its letter case and its folder."""
    known = {spelling.lower(): key for key in keys for spelling in (key.rpartition("/")[2], key)}
    guesses = [name.lower(), *reversed(name.lower().split("/"))]
    found = next((guess for guess in guesses if guess in known), None)
    found = found or next(filter(None, (nearest(guess, known) for guess in guesses)), None)
    return known[found] if found else None


def _entries(root: Path, folder: str) -> Iterator[str]:
    """A folder or link that is named as a case file counts as one, so that reading it says what is wrong."""
    try:
        with os.scandir(root / folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            is_folder = entry.is_dir() and not entry.name.lower().endswith(CASE_SUFFIXES)
            if is_folder and entry.is_symlink() and (root / folder).resolve().is_relative_to(Path(entry).resolve()):
                continue
            yield from _entries(root, f"{folder}/{entry.name}") if is_folder else [f"{folder}/{entry.name}"]
    except OSError as error:
        raise HarnessError(f"{folder} can't be read ({error.strerror}). Make it a readable folder.") from error


def _elsewhere(toolkit: Toolkit) -> Iterator[tuple[str, str]]:
    """YAML files where users may take cases to belong, each with the key that it would be for."""
    tree, keys = toolkit.tree, {component.name.lower(): component.key for component in toolkit.components}
    owners = {skill.folder: skill.key for skill in toolkit.skills if skill.folder}
    homes = {".", "tests", "test", ".claude", *(component.home for component in toolkit.components), *owners}
    for home in sorted(homes):
        listing = tree.listing(home)
        if home != "." and CONFIG_FILE in listing.files:
            continue  # a toolkit of its own
        paths = [join(home, name) for name in listing.files if home in owners and name.lower().startswith("case")]
        for folder in (join(home, name) for name in listing.folders if name.lower() in _LIKE_THE_FOLDER):
            paths += [f"{folder}/{name}" for name in tree.listing(folder).files if folder != CASES_FOLDER]
        for path in sorted(paths):
            stem, suffix = os.path.splitext(path.rpartition("/")[2].lower())
            key = owners.get(home) or keys.get(stem) or (stem.startswith(HOOK_PREFIX) and stem)
            if key and suffix in CASE_SUFFIXES:
                yield path, key


def _holds_cases(root: Path, path: str) -> bool:
    """Other tools have cases too, in shapes of their own."""
    with suppress(HarnessError):
        return read_yaml(root / path, CaseFile, path) != CaseFile()
    return False
