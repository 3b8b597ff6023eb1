"""The coverage of instructions, as text and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from typer import style

from harness.console import as_json, one_line, plural, shortened
from harness.toolkit.tree import Document
from harness.verify.instructions import STATES, Covered, State, Test, share_guarded
from harness.verify.promises.words import sentence

Files = Mapping[Document, Sequence[Covered]]
_COLOURS = {"guarded": "green", "by-class": "green", "untested": "yellow", "unguarded": "red", "waived": None}
MEANINGS = {
    "guarded": "a promise quotes it, and a fresh run put that to the test",
    "by-class": "its class already forbids that",
    "untested": "a promise quotes it, but no fresh run put that to the test",
    "unguarded": "no promise quotes it",
    "waived": "its case file says why it needs no guard",
}


def counts_of(found: Iterable[Covered]) -> Counter[State]:
    return Counter(covered.state for covered in found)


def figure(found: Iterable[Covered]) -> str:
    """It rounds down, so 100% means all."""
    counts = counts_of(found)
    held, total = counts["guarded"] + counts["by-class"], counts.total() - counts["waived"]
    waived = f", and {counts['waived']:,} waived" if counts["waived"] else ""
    share = f" ({held * 100 // total}%)" if total else ""
    return f"{held:,} of {plural(total, 'instruction')} guarded{share}{waived}"


def reason(covered: Covered) -> str:
    """Says why it needs no promise, or why a part of it needs none."""
    if covered.state == "by-class":
        return f"The class `{'` and `'.join(covered.classes)}` holds it to that."
    return f"Part of it is waived: {covered.waiver}" if covered.waiver and covered.promises else covered.waiver or ""


def outcome(test: Test) -> str:
    return f"{'kept' if test.is_kept else 'broken'} in {test.case.id}{' (scripted)' if test.is_scripted else ''}"


def render_text(files: Files) -> str:
    every = [covered for found in files.values() for covered in found]
    if not every:
        return "No instruction was found. Only English is read."
    counts = counts_of(every)
    parts = ["\n".join(_lines(document, found)) for document, found in files.items() if found]
    states = ", ".join(f"{counts[state]:,} {state}" for state in STATES if counts[state])
    advice = "\nTo guard one, give a promise its words as `quote`. Or list it under `unguarded`, with `why`."
    return "\n\n".join([*parts, style(f"{figure(every)}: {states}.", bold=True) + advice * bool(counts["unguarded"])])


def _lines(document: Document, found: Sequence[Covered]) -> Iterator[str]:
    yield f"{style(one_line(document.path), bold=True)}: {figure(found)}"
    for covered in found:
        state = style(covered.state.ljust(9), fg=_COLOURS[covered.state])
        yield f"{covered.line:5}  {state}  {one_line(shortened(covered.instruction.shown, 300))}"
        notes = [
            f"It promises {sentence(promise)}: {outcome(test) if (test := covered.tests.get(promise)) else 'untested'}"
            for promise in covered.promises
        ]
        yield from (" " * 20 + one_line(note) for note in (*notes, reason(covered)) if note)


def render_json(files: Files) -> str:
    every = [covered for found in files.values() for covered in found]
    counts = counts_of(every)
    states: dict[str, int] = {state: counts[state] for state in STATES}
    summary = {"total": len(every), **states, "coverage": share_guarded(counts)}
    return as_json({"instructions": list(map(_entry, every)), "summary": summary})


def _entry(covered: Covered) -> dict[str, object]:
    promises: list[dict[str, object]] = []
    for promise, cases in covered.promises.items():
        run: dict[str, object] | None = None
        if test := covered.tests.get(promise):
            run = {"case": test.case.id, "trial": test.trial, "kept": test.is_kept, "scripted": test.is_scripted}
        promises.append({"promise": sentence(promise), "cases": [case.id for case in cases], "tested": run})
    place: dict[str, object] = {"file": covered.document.path, "line": covered.line, "text": covered.instruction.text}
    place["lead"] = covered.instruction.lead or None
    return {**place, "state": covered.state, "promises": promises, "classes": covered.classes, "why": covered.waiver}
