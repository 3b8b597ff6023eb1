"""The audit as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

from harness.console import as_json, one_line, plural, table
from harness.evidence.judgements import Mode
from harness.grade.coverage import Coverage, CoverageGap, Row
from harness.grade.judging.model import READINGS
from harness.grade.observations import FEATURES, Observations

MAX_UNREACHED = 20


def render_json(coverage: Coverage, gaps: list[CoverageGap], observations: object = None, defects: object = ()) -> str:
    kinds = {f"{kind}s": [row for row in coverage.rows if row.kind == kind] for kind in ("skill", "agent")}
    report = {
        **kinds,
        "summary": {kind: _counts(rows) for kind, rows in kinds.items()},
        "catalog": coverage.catalog,
        "gaps": gaps,
        "defects": defects,
        "problems": coverage.problems,
        "observations": observations,
        "unreached": coverage.unreached,
    }
    return as_json(report)


def render_text(coverage: Coverage, gaps: list[CoverageGap], top: int) -> str:
    if not coverage.rows:
        return "No skill or agent was found. Check the toolkit's root."
    kinds = ([row for row in coverage.rows if row.kind == kind] for kind in ("skill", "agent"))
    tables = [f"{_headline(rows, coverage.has_specs)}\n{_table(rows)}" for rows in kinds if rows]
    lists = ("\n".join(map(one_line, lines)) for lines in (_remarks(coverage), _unreached(coverage), _gaps(gaps, top)))
    return "\n\n".join(filter(None, [*tables, *lists]))


def _counts(rows: list[Row]) -> dict[str, int]:
    return {
        "total": len(rows),
        "with_cases": sum(any(case.written for case in row.cases) for row in rows),
        "with_snapshots": sum(any(case.source for case in row.cases) for row in rows),
        "with_specs": sum(bool(row.spec and not row.spec.problem) for row in rows),
        "spec_cases": sum(row.spec.cases for row in rows if row.spec),
    }


def _headline(rows: list[Row], has_specs: bool) -> str:
    counts = _counts(rows)
    specs = f", {counts['with_specs']} with a spec ({plural(counts['spec_cases'], 'case')})" if has_specs else ""
    tested = f"{counts['with_cases']} with a case file, {counts['with_snapshots']} with a snapshot"
    return f"{plural(len(rows), rows[0].kind)}: {tested}{specs}."


def _table(rows: list[Row]) -> str:
    """A column that is empty throughout is left out."""
    cells = list(map(_cells, rows))
    header = [title for title in cells[0] if any(row[title] for row in cells)]
    return table(header, ([row[title] or "—" for title in header] for row in cells))


def _cells(row: Row) -> dict[str, str]:
    ages = [case.age_days for case in row.cases if case.age_days is not None]
    verdicts = Counter(case.verdict + (" (scripted)" if case.source == "script" else "") for case in row.cases)
    triggers = row.triggers
    return {
        row.kind.title(): row.key,
        "Class": row.skill_class or "",
        "Priority": row.catalog.priority if row.catalog else "",
        "Category": row.catalog.category if row.catalog else "",
        "Cases": str(len(row.cases)) if all(case.written for case in row.cases) else "default",
        "Snapshots": str(len(ages)),
        "Age": plural(max(ages), "day") if ages else "",
        "Assert": "exempt" if row.exempt else ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()),
        "Spec": ("unusable" if row.spec.problem else plural(row.spec.cases, "case")) if row.spec else "",
        "Triggers": ("enough" if triggers.sufficient else "below the floor") if triggers else "",
        "Static": row.static or "",
        **{f"Judged: {mode}": _last_verdict(row, mode) for mode in READINGS},
    }


def _last_verdict(row: Row, mode: Mode) -> str:
    if last := row.judgements.get(mode):
        return f"{last.verdict} {last.date}" if last.state in ("fresh", "incomplete") else last.state
    claimed = getattr(row.catalog, f"last_{mode}_result", "")
    return claimed and f"{claimed} (says the catalog)"


def _remarks(coverage: Coverage) -> Iterator[str]:
    if any(row.judgements for row in coverage.rows):
        yield "The Judged columns are a model's judgements, from reading alone."
    if catalog := coverage.catalog:
        yield f"{catalog.path} lacks {', '.join(catalog.missing) or 'nothing'}."
        if catalog.gone:
            yield f"It lists {', '.join(catalog.gone)}, which the toolkit doesn't have."
    yield from coverage.problems


def _unreached(coverage: Coverage) -> Iterator[str]:
    """With no recording at all, the table has said it."""
    found = coverage.unreached
    if not any(case.source for row in coverage.rows for case in row.cases):
        return
    for names, noun in ((found.files, "file"), (found.agents, "agent")):
        if names:
            yield f"No fresh recording reaches {plural(len(names), noun)}, so nothing tests an edit there:"
            yield from (f"  {name}" for name in names[:MAX_UNREACHED])
        if hidden := len(names[MAX_UNREACHED:]):
            yield f"  and {hidden:,} more, which `--format json` lists"
    if found.files or found.agents:
        yield "To reach one, add a case whose prompt leads to it."
    if found.unwatched:
        yield f"Opened files weren't watched in {plural(len(found.unwatched), 'case')}, so more may be unreached."


def _gaps(gaps: list[CoverageGap], top: int) -> Iterator[str]:
    yield f"Top gaps ({min(top, len(gaps))} of {len(gaps)}):" if gaps else "No gaps."
    for number, gap in enumerate(gaps[:top], 1):
        yield f"{number}. {gap.item} ({gap.priority}): {'; '.join(gap.gaps)}"
        yield f"   {gap.next}"


def render_observations(seen: Observations, *, detailed: bool) -> str:
    """An empty section is still shown, as a missing one would read like a clean one."""
    rows = ((agent.item, *(value or "unset" for value in agent.settings.values())) for agent in seen.agents)
    settings = [table(("Agent", "Model", "Effort", "Turns", "Tools"), rows)] if seen.agents else []
    notes = [f"  {_place(a.path, note.lines)}: {note.kind}: {note.text}" for a in seen.agents for note in a.notes]
    overlaps = [f"  {' and '.join(pair.items)}: {', '.join(pair.words)}" for pair in seen.overlaps]
    sections = (
        [f"Agents: {plural(len(notes), 'note')} on {len(seen.agents)} read", *notes],
        [f"Overlapping descriptions: {plural(len(overlaps), 'pair')}", *overlaps],
        _briefs(seen, detailed),
        _compatibility(seen, detailed),
    )
    return "\n\n".join(["Observations (not scored)", *settings, *("\n".join(map(one_line, s)) for s in sections)])


def _briefs(seen: Observations, detailed: bool) -> Iterator[str]:
    skills = plural(len({brief.item for brief in seen.briefs}), "skill")
    thin = sum(bool(brief.lacks) for brief in seen.briefs)
    yield f"Delegation: {plural(len(seen.briefs), 'brief')} in {skills}, {thin} seemingly incomplete"
    for brief in seen.briefs:
        if detailed or brief.lacks:
            lacks = f"; seems to lack: {', '.join(brief.lacks)}" if brief.lacks else ""
            yield f'  {brief.path}:{brief.line}: "{brief.heading}" to {", ".join(brief.agents)}{lacks}'


def _compatibility(seen: Observations, detailed: bool) -> Iterator[str]:
    files = len({use.path for use in seen.compatibility})
    yield f"Dependence on Claude Code: {files} of {plural(seen.files_read, 'file')} read"
    for feature in FEATURES:
        uses = [use for use in seen.compatibility if use.feature == feature]
        counts = Counter(use.construct for use in uses).most_common()
        totals = [f"{construct} in {plural(count, 'file')}" for construct, count in counts]
        places = [f"{use.construct} ({_place(use.path, use.lines)})" for use in uses]
        yield f"  {feature}: {'; '.join(places if detailed else totals) or 'none'}"


def _place(path: str, lines: list[int]) -> str:
    return f"{path}:{','.join(map(str, lines))}"
