"""Makes a permanent case of a defect's scenario. It only adds lines, so comments and layout survive."""

import codecs
import tempfile
from itertools import count
from pathlib import Path
from textwrap import indent

import msgspec
import yaml
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.gauntlet.defects.log import DefectLog
from harness.gauntlet.defects.model import Defect, required_case
from harness.gauntlet.state import write_atomically
from harness.toolkit.cases import CASES_FOLDER, CaseFile, CaseSpec
from harness.toolkit.yamlfile import read_yaml
from harness.verdicts.assessor import Assessor
from harness.verdicts.proof import has_expectation


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def promote_logged(assessor: Assessor, log: DefectLog, defect: Defect) -> str:
    """Says what was done."""
    path, name = promote(assessor, defect)
    if name != defect.case:
        log.move(defect, None, f"promoted to the case {name}", case=name)
    case = required_case(assessor, defect)
    advice = "" if has_expectation(case.spec.expect) else " Give it an `expect`, or `harness fix` can only diagnose it."
    return f"{defect.id} is the case {name} in {path}.{advice} Record it with: {assessor.command('record', case)}"


def promote(assessor: Assessor, defect: Defect) -> tuple[str, str]:
    """The case file, and the name of the case in it."""
    case = required_case(assessor, defect)
    label = case.path or f"{CASES_FOLDER}/{defect.skill}.yaml"
    present = [other.spec for other in assessor.book.cases_of(case.component)]
    if same := next((spec for spec in present if replace(spec, name=case.spec.name) == case.spec), None):
        return label, same.name
    taken = {spec.name.lower() for spec in present}
    names = (case.spec.name if number == 1 else f"{case.spec.name[:55]}-{number}" for number in count(1))
    spec = replace(case.spec, name=next(name for name in names if name.lower() not in taken))
    _append(assessor.toolkit.root / label, label, present, spec)
    return label, spec.name


def _append(path: Path, label: str, present: list[CaseSpec], spec: CaseSpec) -> None:
    before = read_yaml(path, CaseFile, label) if path.exists() else CaseFile()
    # The default case exists only while the file lists none.
    added = [spec] if before.cases else [*present, spec]
    entries = [{"name": entry.name} | msgspec.json.decode(msgspec.json.encode(entry)) for entry in added]
    data = path.read_bytes() if path.exists() else b""
    try:
        text = data.decode("utf-8-sig")
        newline = "\r\n" if "\r\n" in text else "\n"
        at, addition = _insertion(text, entries)
        new = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8)
        new += (text[:at] + addition.replace("\n", newline) + text[at:]).encode()
        is_faithful = _parsed(new, label) == replace(before, cases=(*before.cases, *added))
    except (UnicodeDecodeError, HarnessError):
        is_faithful = False
    if not is_faithful:
        raise HarnessError(f"{label} is laid out so that no case fits. Add these lines:\n{_block(entries, 2)}")
    write_atomically(path.resolve(), new)


def _insertion(text: str, entries: list[object]) -> tuple[int, str]:
    """Where to add the entries, and as what text."""
    top = yaml.compose(text, yaml.SafeLoader)
    pairs = top.value if isinstance(top, yaml.MappingNode) else []
    key, cases = next(((key, value) for key, value in pairs if key.value == "cases"), (None, None))
    if isinstance(cases, yaml.SequenceNode) and cases.flow_style:
        flow = ", ".join(msgspec.json.format(msgspec.json.encode(entry), indent=0).decode() for entry in entries)
        return (cases.value[-1].end_mark.index, f", {flow}") if cases.value else (cases.end_mark.index - 1, flow)
    if key is None or cases is None:
        at, addition = len(text), f"cases:\n{_block(entries, 2)}"
    else:
        is_list = isinstance(cases, yaml.SequenceNode)
        column = cases.start_mark.column if is_list else key.start_mark.column + 2
        at, addition = _end_of_line(text, _end_of(cases)), _block(entries, column)
    return at, addition if text[:at].endswith("\n") or not at else f"\n{addition}"


def _end_of(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it, which belong to the next key."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        children = node.value if isinstance(node, yaml.SequenceNode) else [n for pair in node.value for n in pair]
        return max(map(_end_of, children))
    return int(node.end_mark.index)


def _end_of_line(text: str, index: int) -> int:
    return index if text[:index].endswith("\n") else text.find("\n", index) + 1 or len(text)


def _block(entries: list[object], column: int) -> str:
    return indent(yaml.dump(entries, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000), " " * column)


def _parsed(data: bytes, label: str) -> CaseFile:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cases.yaml")).write_bytes(data)
        return read_yaml(path, CaseFile, label)
