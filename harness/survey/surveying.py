"""Surveys folders of transcripts. It only reads them, and keeps no more than one run in memory."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from datetime import date
from functools import cache, partial
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from harness.console import bar
from harness.errors import HarnessError
from harness.forking import side_by_side
from harness.survey.entries import Skipped
from harness.survey.judging import RunJudge
from harness.survey.results import DEEDS, Survey, SurveyedRun, SurveyedSkill
from harness.survey.runs import component_called, runs_in
from harness.toolkit.model import Component
from harness.verify.project import Project

_WORTH_A_FORK = 20_000_000


@dataclass
class _Found:
    runs: list[SurveyedRun] = field(default_factory=list)
    called: set[tuple[str, str]] = field(default_factory=set)
    """The entry and key of each skill that ran within another's run."""
    skipped: Skipped = field(default_factory=Skipped)


def survey(
    project: Project,
    places: Sequence[Path] = (),
    *,
    since: date | None = None,
    skills: Sequence[str] | None = None,
    interactive: bool = False,
) -> Survey:
    """With no `places`, it reads Claude Code's own folder. `interactive` allows a progress bar and a second process."""
    chosen = _surveyable(project, skills)
    places = list(places) or [default_place()]
    sizes = _transcripts_in(places, unlisted := Skipped())
    paths = sorted(sizes, key=lambda path: -sizes[path])
    is_large = sum(sizes.values()) > _WORTH_A_FORK
    with bar("Reading transcripts", sum(sizes.values()), shown=interactive and is_large) as advance:
        read = partial(_read, project, set(chosen), since, lambda path: advance(sizes[path]))
        halves = side_by_side(lambda: read(paths[::2]), lambda: read(paths[1::2]), fork=interactive and is_large)
    called = halves[0].called | halves[1].called
    runs = _once_each([run for half in halves for run in half.runs if (run.entry, run.skill) not in called])
    ran = {run.skill for run in runs} | {key for _, key in called}
    return Survey(
        runs=tuple(runs),
        skills=tuple(_by_skill(runs, chosen, project)),
        never_ran=tuple(sorted(component.key for component in chosen if component.key not in ran)),
        places=tuple(map(str, places)),
        transcripts=len(paths),
        skipped=Skipped(*map(sum, zip(astuple(unlisted), *(astuple(half.skipped) for half in halves), strict=True))),
        since=since.isoformat() if since else None,
        only_called=tuple(sorted(ran.intersection(each.key for each in chosen) - {run.skill for run in runs})),
    )


def default_place() -> Path:
    """The environment alone says where it is, so a process with an empty one can't reach the user's transcripts."""
    home = os.environ.get("USERPROFILE" if os.name == "nt" else "HOME")
    if not (folder := os.environ.get("CLAUDE_CONFIG_DIR") or (home and os.path.join(home, ".claude"))):
        raise HarnessError("neither CLAUDE_CONFIG_DIR nor HOME is set. Say where the transcripts are, with --from.")
    return Path(folder, "projects")


def _surveyable(project: Project, names: Sequence[str] | None) -> list[Component]:
    chosen = [component for component in project.toolkit.select(names) if component.kind in ("skill", "command")]
    if not chosen:
        raise HarnessError(
            "an agent is surveyed within the run that started it. Give --skill the name of a skill or a command."
            if names
            else f"no skill or command was found in {project.toolkit.root}. Give the root of a toolkit."
        )
    return chosen


def _transcripts_in(places: Sequence[Path], skipped: Skipped) -> dict[Path, int]:
    """Each with its size, once, however many of the places and links lead to it."""
    sizes: dict[Path, int] = {}
    seen: set[tuple[int, int]] = set()
    waiting = deque(place for place in places if os.path.lexists(place))
    while waiting:
        path = waiting.popleft()
        try:
            status = path.stat()
            if (identity := (status.st_dev, status.st_ino)) in seen:
                continue
            seen.add(identity)
            if S_ISDIR(status.st_mode):
                waiting += sorted(each for each in path.iterdir() if each.suffix == ".jsonl" or os.path.isdir(each))
            elif S_ISREG(status.st_mode):
                sizes[path] = status.st_size
        except OSError:
            skipped.unreadable_files += 1
    return sizes


def _read(
    project: Project, chosen: set[Component], since: date | None, done: Callable[[Path], None], paths: Sequence[Path]
) -> _Found:
    found, judge, resolve = _Found(), RunJudge(project), cache(partial(component_called, project.toolkit))
    for path in paths:
        for past in runs_in(path, resolve, found.skipped):
            if since and past.entry.timestamp < since.isoformat():
                continue
            for call in past.log.calls.values():
                if call.tool == "Skill" and call.id != past.call and call.outcome == "done":
                    inner = resolve(str(call.input.get("skill")).lstrip("/"))
                    found.called |= {(call.entry, inner.key)} if inner and call.entry != past.entry.uuid else set()
            if past.component in chosen:
                found.runs.append(judge.judge(past, path))
        done(path)
    return found


def _once_each(runs: list[SurveyedRun]) -> list[SurveyedRun]:
    """A resumed session repeats the entries of the old one, and may go on with its last run."""
    longest: dict[tuple[str, str, str], SurveyedRun] = {}
    for run in sorted(runs, key=lambda run: (-run.calls, run.transcript)):
        longest.setdefault((run.date, run.entry, run.skill), run)
    return [longest[key] for key in sorted(longest)]


def _by_skill(runs: Sequence[SurveyedRun], chosen: Sequence[Component], project: Project) -> Iterator[SurveyedSkill]:
    grouped = defaultdict[str, list[SurveyedRun]](list)
    for run in runs:
        grouped[run.skill].append(run)
    for component in sorted(chosen, key=lambda component: component.key):
        if own := grouped.get(component.key):
            did = Counter(deed for run in own for deed in run.did)
            yield SurveyedSkill(
                skill=component.key,
                skill_class=project.classes.name_of(component),
                runs=len(own),
                failed=sum(run.verdict == "fail" for run in own),
                of_older_text=sum(run.same_text is False for run in own),
                did={deed: did[deed] for deed in DEEDS if did[deed]},
            )
