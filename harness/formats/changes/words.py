"""The lines that the text and the Markdown share."""

from typing import NamedTuple

from harness.changes.comparison import CaseChange, Changes, CostChange
from harness.changes.loosenings import Loosening
from harness.console import plural
from harness.formats.case_words import caveats

_MAX_PHRASE = 400


class Line(NamedTuple):
    text: str
    """Holds other people's text."""
    tag: str = ""
    """Our own words. It ends in the case's verdict."""


def sections(changes: Changes) -> dict[str, list[Line]]:
    found = {
        "Guards that stopped working": [
            Line(f"{_label(i.subject)} {short(i.message)}", "warning") for i in _guards(changes)
        ],
        "Behaviour and verdicts": [_case(change) for change in changes.cases],
        "Loosened": [Line(f"{_label(item.subject)} {item.message}") for item in _looser(changes)],
        "New exemptions": _exemptions(changes.exemptions),
        "Removed cases": [Line(f"{c.skill}/{c.case} (was {c.before}): {c.why}") for c in changes.removed],
        "Cost of a run": [_cost(change) for change in changes.costs],
        "Notes": [Line(note) for note in changes.notes],
    }
    return {title: lines for title, lines in found.items() if lines}


def _exemptions(skills: tuple[str, ...]) -> list[Line]:
    """Adopting the harness exempts every skill, and a line for each would bury the rest."""
    return [Line(", ".join(skills))] if len(skills) > 10 else [Line(skill) for skill in skills]


def base(changes: Changes) -> str:
    if changes.base == changes.commit:
        return changes.commit[:7]
    return f"{changes.base} ({changes.commit[:7]}{', where this branch left it' if changes.is_fork_point else ''})"


def summary(changes: Changes) -> str:
    counts = (
        (_looser(changes), "loosening"),
        (changes.exemptions, "new exemption"),
        (changes.removed, "removed case"),
        (changes.costs, "changed cost"),
        (changes.notes, "note"),
    )
    cases = plural(changes.compared, "case")
    changed = len(changes.cases)
    sentences = [f"{changed:,} of {cases} changed." if changed else f"No change of behaviour or verdict in {cases}."]
    if guards := _guards(changes):
        sentences.insert(0, f"{plural(len(guards), 'guard')} stopped working.")
    if changes.noisy:
        sentences.append(
            f"{len(changes.noisy):,} came out a little otherwise, within the spread of the earlier trials."
        )
    if others := [plural(len(items), noun) for items, noun in counts if items]:
        sentences.append(f"{', '.join(others)}.")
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
    behaviour = "; ".join(map(short, change.behaviour))
    subject = " ".join(filter(None, [_label(f"{change.skill}/{change.case}"), behaviour]))
    text = (" — " if behaviour else ": ").join(filter(None, [subject, short(change.why or "")]))
    tag = f"still {change.after}" if change.before == change.after else f"{change.before} → {change.after}"
    return Line(f"{text} [scripted]" if change.source == "script" else text, tag)


def _cost(change: CostChange) -> Line:
    before, after = change.before_usd, change.after_usd
    places = 2 if min(before, after) >= 0.2 else 4
    share = f" ({after / before - 1:+.0%})" if before else ""
    return Line(f"{_label(f'{change.skill}/{change.case}')}: ${before:.{places}f} → ${after:.{places}f}{share}")


def short(text: str, limit: int = _MAX_PHRASE) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
