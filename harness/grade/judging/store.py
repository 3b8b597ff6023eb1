"""The judgements/ folder."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.evidence.codec import Damaged, NewerFormat
from harness.grade.judging.model import MODES, Judgement, Mode, digest
from harness.storage import format_of, require_within, stored_json, write_atomically
from harness.toolkit.model import Toolkit
from harness.toolkit.tree import parent

FOLDER = "judgements"
FORMAT = 1
_ENDINGS = tuple(f"/{mode}.json" for mode in MODES)


def judgement_path(key: str, mode: Mode) -> str:
    return f"{FOLDER}/{key}/{mode}.json"


def read_judgement(toolkit: Toolkit, key: str, mode: Mode) -> Judgement | None:
    """Raises Damaged if there is a file, but it is no evidence."""
    path = judgement_path(key, mode)
    if not toolkit.tree.is_file(path):
        return None
    document = toolkit.tree.document(path)
    try:
        if (version := format_of(document.text)) > FORMAT:
            raise NewerFormat(f"{path} has format {version}, and this release reads up to {FORMAT}")
        judgement = msgspec.json.decode(document.text, type=Judgement)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{path} can't be read ({document.problem or error})") from error
    if judgement != _sealed(judgement) or (judgement.item, judgement.mode) != (key, mode):
        raise Damaged(f"{path} was edited, moved or badly merged")
    return judgement


def write_judgement(toolkit: Toolkit, judgement: Judgement) -> None:
    name = judgement_path(judgement.item, judgement.mode)
    path = require_within(toolkit.root, name)
    try:
        write_atomically(path, stored_json(_sealed(judgement)))
    except OSError as error:
        raise HarnessError(f"couldn't write {name}: {error.strerror}. Earlier judgements are whole.") from error


def stray_judgements(toolkit: Toolkit) -> list[str]:
    """Those whose skill or agent is gone. Other files in the folder aren't ours."""
    folders = {FOLDER, *(f"{FOLDER}/{component.key}" for component in toolkit.components)}
    paths = (path for path in toolkit.tree.files_under(FOLDER) if path.endswith(_ENDINGS))
    return [path for path in paths if parent(path) not in folders and toolkit.tree.real(path) == path]


def prune_judgements(toolkit: Toolkit, *, dry_run: bool) -> list[str]:
    if not toolkit.components:
        raise HarnessError("no skill was found, so --prune would remove every judgement. Check the toolkit's root.")
    strays = stray_judgements(toolkit)
    for path in () if dry_run else map(Path, strays):
        (toolkit.root / path).unlink()
        for folder in path.parents[:-1]:
            with suppress(OSError):
                (toolkit.root / folder).rmdir()
    return strays


def _sealed(judgement: Judgement) -> Judgement:
    return replace(judgement, checksum=digest(replace(judgement, checksum="")))
