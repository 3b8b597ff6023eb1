"""The result of `harness diff`, in each format."""

from collections.abc import Callable
from typing import NamedTuple

from typer import style

from harness.changes.comparison import Changes, UnreachedFile
from harness.changes.loosenings import Loosening
from harness.changes.recordings import CaseChange, CostChange
from harness.console import as_json, one_line, plural, shortened
from harness.formats import models
from harness.formats.case_words import caveats
from harness.formats.escaping import block, code

_COLOURS = {"pass": "green", "fail": "red", "warning": "red"}
# GitHub refuses a comment of more than 65,536 characters, and there are eleven sections.
MAX_SECTION_CHARACTERS = 5_700
MAX_LINE_CHARACTERS = 1_500
_MAX_PHRASE = 400


class Line(NamedTuple):
    text: str
    """Holds other people's text."""
    tag: str = ""
    """Our own words. It ends in the case's verdict."""


def text(changes: Changes) -> str:
    """For a terminal."""
    parts = [one_line(f"Compared with {_base(changes)}.")]
    for title, lines in _sections(changes).items():
        width = max(len(line.tag) for line in lines)
        parts.append("\n".join([style(title, bold=True), *(_line(line, width) for line in lines)]))
    if tables := _tables(changes):
        parts.append("\n".join([style("By model", bold=True), *(f"  {one_line(line)}" for line in tables)]))
    return "\n\n".join([*parts, style(_summary(changes), bold=True)])


def _line(line: Line, width: int) -> str:
    tag = line.tag and style(line.tag.ljust(width + 2), fg=_COLOURS.get(line.tag.split()[-1], "yellow"))
    return f"  {tag}{one_line(line.text)}"


def markdown(changes: Changes) -> str:
    """For a pull request or a job summary."""
    parts = ["## Changes in behaviour", f"Compared with {code(_base(changes))}. {_summary(changes)}"]
    for title, lines in _sections(changes).items():
        parts += [f"### {title}", "\n".join(_items(lines))]
    if tables := _tables(changes):
        parts += ["### By model", block(shortened("\n".join(tables), MAX_SECTION_CHARACTERS).splitlines())]
    return "\n\n".join(parts)


def _tables(changes: Changes) -> list[str]:
    tables = ((one_line(_label(case.id)), models.lines(case)) for case in changes.by_model)
    return [line for title, table in tables for line in (title, *(f"  {row}" for row in table))]


def _unreached(file: UnreachedFile) -> Line:
    who = shortened(", ".join(file.cited_by), _MAX_PHRASE)
    return Line(f"{file.path}, which {plural(len(file.cited_by), 'skill')} can read: {who}")


def _items(lines: list[Line]) -> list[str]:
    items: list[str] = []
    room = MAX_SECTION_CHARACTERS
    for line in lines:
        text = code(shortened(line.text, MAX_LINE_CHARACTERS))
        item = f"- **{line.tag}** {text}" if line.tag else f"- {text}"
        if (room := room - len(item) - 1) < 0:
            return [*items, f"- and {len(lines) - len(items):,} more, which `--format text` lists"]
        items.append(item)
    return items


def _sections(changes: Changes) -> dict[str, list[Line]]:
    # Adopting the harness exempts every skill, and a line for each would bury the rest.
    exempt = [", ".join(changes.exemptions)] if len(changes.exemptions) > 10 else changes.exemptions
    found = {
        "Changed answers": [_case(change) for change in changes.cases if change.answer],
        "Guards that stopped working": [
            Line(f"{_label(i.subject)} {shortened(i.message, _MAX_PHRASE)}", "warning") for i in _guards(changes)
        ],
        "Behaviour and verdicts": [_case(change) for change in changes.cases if not change.answer],
        "Changed, and reached by no recording": list(map(_unreached, changes.unreached)),
        "Loosened": [Line(f"{_label(item.subject)} {item.message}") for item in _looser(changes)],
        "New instructions without a guard": [Line(f"{i.file}:{i.line} {i.text}") for i in changes.unguarded],
        "New exemptions": [Line(skills) for skills in exempt],
        "Removed cases": [Line(f"{c.skill}/{c.case} (was {c.before}): {c.why}") for c in changes.removed],
        "Cost of a run": [_cost(change) for change in changes.costs],
        "Notes": [Line(note) for note in changes.notes],
    }
    return {title: lines for title, lines in found.items() if lines}


def _base(changes: Changes) -> str:
    if changes.base == changes.commit:
        return changes.commit[:7]
    return f"{changes.base} ({changes.commit[:7]}{', where this branch left it' if changes.is_fork_point else ''})"


def _summary(changes: Changes) -> str:
    counts = (
        (_looser(changes), "loosening"),
        (changes.unguarded, "new unguarded instruction"),
        (changes.exemptions, "new exemption"),
        (changes.removed, "removed case"),
        (changes.costs, "changed cost"),
        (changes.notes, "note"),
    )
    cases = plural(changes.compared, "case")
    changed = len(changes.cases)
    is_quiet = not changed and not changes.unreached
    sentences = [f"No change of behaviour or verdict in {cases}." if is_quiet else f"{changed:,} of {cases} changed."]
    if guards := _guards(changes):
        sentences.insert(0, f"{plural(len(guards), 'guard')} stopped working.")
    if answers := sum(bool(change.answer) for change in changes.cases):
        sentences.insert(0, f"{plural(answers, 'answer')} changed.")
    if changes.noisy:
        sentences.append(
            f"{len(changes.noisy):,} came out a little otherwise, within the spread of the earlier trials."
        )
    if others := [plural(len(items), noun) for items, noun in counts if items]:
        sentences.append(f"{', '.join(others)}.")
    if changes.unreached:
        sentences.append(f"No recording shows the effect of {plural(len(changes.unreached), 'changed file')}.")
    if changes.unproven:
        sentences.append(f"{changes.unproven:,} without a fresh recording, whose behaviour today is unknown.")
    return " ".join([*sentences, *caveats(changes.scripted, changes.exempt)])


def _guards(changes: Changes) -> list[Loosening]:
    return [item for item in changes.loosened if item.kind == "guard"]


def _looser(changes: Changes) -> list[Loosening]:
    return [item for item in changes.loosened if item.kind != "guard"]


def _label(case_id: str) -> str:
    return case_id.removesuffix("/default")


def _case(change: CaseChange) -> Line:
    behaviour = "; ".join(shortened(phrase, _MAX_PHRASE) for phrase in change.behaviour)
    subject = " ".join(filter(None, [_label(f"{change.skill}/{change.case}"), behaviour]))
    text = (" — " if behaviour else ": ").join(filter(None, [subject, shortened(change.why or "", _MAX_PHRASE)]))
    tag = f"still {change.after}" if change.before == change.after else f"{change.before} → {change.after}"
    return Line(f"{text} [scripted]" if change.source == "script" else text, tag)


def _cost(change: CostChange) -> Line:
    before, after = change.before_usd, change.after_usd
    places = 2 if min(before, after) >= 0.2 else 4
    share = f" ({after / before - 1:+.0%})" if before else ""
    return Line(f"{_label(f'{change.skill}/{change.case}')}: ${before:.{places}f} → ${after:.{places}f}{share}")


FORMATS: dict[str, Callable[[Changes], str]] = {"text": text, "json": as_json, "markdown": markdown}
