"""Writes the HTML report. All that its templates are given is escaped, and the page may load nothing."""

import re
import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import chdir
from functools import lru_cache, partial
from hashlib import sha256
from io import BytesIO
from itertools import chain
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from harness.console import clipped, joined, plural, printable
from harness.errors import HarnessError
from harness.formats import instructions as instruction_words
from harness.formats import models
from harness.formats import survey as survey_words
from harness.formats.case_words import next_step, notes, qualifiers, summary
from harness.formats.gauntlet import evidence, standing_of
from harness.formats.html.cases import CaseView, case_view
from harness.formats.html.matrix import STATES, WAIVED, WORST_FIRST, Guarded, SkillView, cells_of, lines_of, names_of
from harness.formats.html.scores import stored_scores
from harness.formats.html.source import SourceView
from harness.formats.html.spawns import spawn_tree
from harness.formats.html.survey import survey_trends
from harness.masking.masker import Masker
from harness.storage import write_atomically
from harness.survey.results import Survey
from harness.survey.surveying import survey
from harness.toolkit.discovery import load_toolkit
from harness.toolkit.loops import speaks_of_a_loop
from harness.toolkit.model import Component
from harness.verify.assess import assess
from harness.verify.contracts import all_contracts
from harness.verify.instructions import InstructionCoverage
from harness.verify.project import Project
from harness.verify.promises.words import sentence
from harness.verify.results import Assessment, without_side_effects

_TEMPLATES = Path(__file__).parent / "templates"
_SEAM = re.compile(r"\s*<(?:article|tbody|section) ")  # users' text is escaped, so none spans these
MAX_IN_FULL = 150
"""So many cases have their timelines on the page, the worst first, and so many files their text."""
MAX_CALLS_AT_LOAD = 1_000
MAX_OPEN_AT_LOAD = 3
MAX_TEXT_AT_LOAD = 100_000


def fill(**context: object) -> Iterator[str]:
    """Gives the page in parts, as searching a text for secrets takes many times its size in memory."""
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(notes=notes, qualifiers=qualifiers, summary=summary, plural=plural, sentence=sentence)
    environment.filters.update(flattened=chain.from_iterable, next_step=next_step, once=without_side_effects)
    environment.filters.update(clipped=clipped, prose=_prose, cells=cells_of, lines=lines_of, names=names_of)
    environment.filters.update(defect_headline=standing_of, defect_evidence=evidence)
    environment.globals.update(
        models=models,
        survey_words=survey_words,
        instruction_words=instruction_words,
        survey_trends=survey_trends,
        as_text=str,
        as_code=_as_code,
    )
    style, script = (Markup((_TEMPLATES / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    part: list[str] = []
    for piece in environment.get_template("page.html").generate(context, style=style, script=script, policy=policy):
        if _SEAM.match(piece):
            yield "".join(part)
            part.clear()
        part.append(piece)
    yield "".join(part)


def _visible(value: object) -> object:
    """A control character or a mark that reorders text could disguise a file's name."""
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """Our own sentences put code between backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _as_code(text: str) -> str:
    """A backtick of its own would end the code early, so it becomes a sign that looks alike."""
    return "`" + text.replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}") + "`"


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"


def write_report(
    root: Path, output: Path, names: Sequence[str] | None = None, transcripts: Sequence[Path] | None = None
) -> str:
    """Gives the summary of the verdicts. `transcripts` adds a survey: of those, or if empty of the user's own."""
    if output.is_file() and output.stat().st_size and output.suffix.lower() not in (".html", ".htm"):
        raise HarnessError(f"{output} exists, and is no .html file. Give --output another name.")
    project = Project(load_toolkit(root))
    if not project.book.select(None):
        raise HarnessError(f"{project.toolkit.root} has no skill, agent or command. Give the root of a toolkit.")
    # The page is read on other machines, so its commands must not hold this one's paths.
    with chdir(project.toolkit.root):
        assessment = assess(project, names)
    surveyed = None if transcripts is None else survey(project, transcripts, skills=names, interactive=True)
    page = _page(project, assessment, names, surveyed)
    try:
        write_atomically(output, page, follow_link=True)
    except OSError as error:
        raise HarnessError(f"couldn't write {output}: {error.strerror}. Give --output another place.") from error
    return summary(assessment)


def _page(project: Project, assessment: Assessment, names: Sequence[str] | None, surveyed: Survey | None) -> bytes:
    masker = Masker()
    skills = _skills(project, assessment, names, masker)
    cases = [case for skill in skills for case in skill.cases]
    shown = {skill.component.key for skill in skills}
    selected = project.book.select(names)
    caseless = [component for component in selected if component.key not in shown]
    counts = Counter(state for case in cases for state in case.states)
    counts.update(exempt=len(assessment.exempt), caseless=len(caseless))
    cells = [cells_of(skill) for skill in skills if skill.cases]
    fresh = (trial for case in cases if case.result.verdict != "stale" for trial in case.trials)
    coverage = InstructionCoverage(project)
    sources = [
        SourceView(text, found, coverage.readers[text]) for text, found in coverage.of(selected).items() if found
    ]
    for source in sources:
        masker.learn(source.document.text)
    page = fill(
        name=project.toolkit.root.name,
        only=names or (),
        assessment=assessment,
        guarded=Guarded.among(skills),
        not_green=sorted((c for c in cases if c.result.verdict != "pass"), key=lambda c: c.result.verdict != "fail"),
        counts={key: counts[key] for key in (*WORST_FIRST, "unchecked", "scripted", "caseless") if counts[key]},
        contracts=[c for c in all_contracts() if not cells or any(row[c.name].state != WAIVED for row in cells)],
        is_large=sum(case.calls for case in cases if case.in_full) > MAX_CALLS_AT_LOAD,
        states=STATES,
        scores=stored_scores(project, {component.key for component in selected} if names else None),
        skills=skills,
        sources=sources,
        source_of={source.document: source for source in sources},
        max_in_full=MAX_IN_FULL,
        is_long=sum(len(source.document.text) for source in sources) > MAX_TEXT_AT_LOAD,
        views={case.result.id: case for case in cases},
        survey=surveyed,
        names={c.key: names_of(c) for c in selected} | {skill.component.key: skill.names for skill in skills},
        caseless=caseless,
        caseless_count=joined(plural(count, kind) for kind, count in Counter(c.kind for c in caseless).items()),
        reached={key for trial in fresh for key in trial.run.outcome.loaded},
        trees=[tree for tree in map(spawn_tree, skills) if tree.root.children or tree.unseen],
        opened=[case.anchor for case in cases if case.result.verdict == "fail"][:MAX_OPEN_AT_LOAD],
    )
    parts = []  # a secret is masked in the parts before the one that gives it away too
    for part in page:
        masker.learn(part)
        parts.append(zlib.compress(part.encode(errors="replace"), 1))
    masked = BytesIO()
    masked.writelines(masker.known(zlib.decompress(part).decode()).encode() for part in parts)
    masker.warn("the report")
    return masked.getvalue()


def _skills(project: Project, assessment: Assessment, names: Sequence[str] | None, masker: Masker) -> list[SkillView]:
    """What needs attention comes first."""
    results = {result.id: result for result in assessment.cases}
    in_full = set(sorted(results, key=lambda id_: WORST_FIRST.index(results[id_].verdict))[:MAX_IN_FULL])
    views: dict[Component, list[CaseView]] = {c: [] for c in project.toolkit.skills if c.key in assessment.exempt}
    cases = {case.id: case for case in project.cases(names) if case.id in results}
    read = lru_cache(maxsize=2)(lambda id_: case_view(project, cases[id_], results[id_]))
    for id_, case in cases.items():
        view = read(id_)
        # A page goes further than the repository, so it masks the fixtures' secrets too, and those of older tapes.
        masker.learn([trial.run.tape for trial in view.trials])
        views.setdefault(case.component, []).append(view.in_brief(partial(read, id_) if id_ in in_full else None))
    skills = (
        SkillView(
            component,
            project.classes.name_of(component),
            project.classes.of(component).may,
            sorted(project.graph.own_agents(component)),
            sorted(project.graph.named_agents(component) - project.graph.own_agents(component)),
            sorted(cases, key=lambda case: WORST_FIRST.index(case.result.verdict)),
            any(map(speaks_of_a_loop, project.graph.documents(component))),
        )
        for component, cases in views.items()
    )
    return sorted(skills, key=lambda skill: (WORST_FIRST.index(skill.verdicts[0]), skill.component.key))
