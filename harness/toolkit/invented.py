"""Tells the secrets that tests invent from real ones. They are committed anyway, and verdicts can rest on them."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from harness.spec.cases import CASES_FOLDER
from harness.spec.fixtures import FIXTURES_FOLDER
from harness.toolkit.loading import files_under
from harness.toolkit.shipping import Shipping


def held_by(files: Iterable[Path]) -> Callable[[str], bool]:
    """Whether one of the files holds a secret. They are read only when one is found."""
    listed = list(files)
    return lambda secret: any(os.fsencode(secret) in file.read_bytes() for file in listed if file.is_file())


def in_tests_of(root: Path) -> Callable[[str], bool]:
    """Whether a case file or a fixture of the toolkit holds a secret."""

    def is_invented(secret: str) -> bool:
        shipping = Shipping(root)
        paths = (path for folder in (CASES_FOLDER, FIXTURES_FOLDER) for path in files_under(root, folder))
        return held_by(root / path for path in paths if not shipping.ignores(path))(secret)

    return is_invented
