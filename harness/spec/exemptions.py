"""Takes skills off the lists of exemptions. It only removes text, so comments, layout and line endings survive."""

import re
from collections.abc import Collection
from pathlib import Path

import yaml

from harness.errors import HarnessError
from harness.spec.config import CONFIG_FILE, load_config
from harness.storage import require_within, write_atomically


def end_exemptions(root: Path, keys: Collection[str]) -> list[str]:
    """Returns the names of the files that it changed."""
    config, changed = load_config(root), []
    if not (ended := set(keys) & set(config.exempt)):
        return []
    for name in filter(None, (CONFIG_FILE, config.exempt_file)):
        try:
            path = require_within(root, name).resolve()
            old = new = path.read_bytes().decode()
            while (shorter := _without_one(new, ended)) is not None:
                new = shorter
            if new != old:
                if _other_settings(new) != _other_settings(old):
                    raise HarnessError("an alias shares the list")
                write_atomically(path, new.encode())
                changed.append(name)
        except (OSError, UnicodeError, yaml.YAMLError, HarnessError) as error:
            names = ", ".join(sorted(ended))
            raise HarnessError(f"{name} can't be edited ({error}). Take {names} off its exemptions.") from error
    return changed


def _without_one(text: str, keys: Collection[str]) -> str | None:
    top = listing = yaml.compose(text, yaml.SafeLoader)
    if isinstance(top, yaml.MappingNode):
        listing = next((value for key, value in top.value if key.value == "exempt"), None)
    if not isinstance(listing, yaml.SequenceNode):
        return None
    if not (item := next((item for item in listing.value if item.value in keys), None)):
        return None
    before, after = text[: item.start_mark.index], text[item.end_mark.index :]
    if listing.flow_style:
        return before + re.sub(r"\A(?:\s|#.*)*, *", "", after)
    before, after = re.sub(r" *-\s+\Z", "", before), re.sub(r"\A.*\n?", "", after)
    # A file of nothing but comments would be no list.
    return before + ("[]" + ("\r\n" if "\r\n" in text else "\n")) * (listing is top and len(listing.value) == 1) + after


def _other_settings(text: str) -> object:
    data = yaml.load(text, yaml.BaseLoader)
    return data | {"exempt": None} if isinstance(data, dict) else None
