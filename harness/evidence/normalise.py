"""Projects what a snapshot shows of a run: its effects, less all that differs between two runs of one behaviour."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

import msgspec
from msgspec import structs

from harness.evidence.effects import Acts, Effect, Effects, Milestone, effects_of
from harness.evidence.events import Ran, Sent, of_kind
from harness.evidence.paths import SCRATCH, is_outside
from harness.evidence.snapshot import Run, Trial

_DAY = r"20\d\d(?P<joint>[-_.]?)(?:0[1-9]|1[0-2])(?P=joint)(?:[0-2]\d|3[01])"
_TIME = r"[-_T .]?(?:[01]\d|2[0-3])(?:[-_:.h]?[0-5]\d){1,2}(?:[-.]\d{3,6})?(?:Z|\+00:?00)?"
_DATE = re.compile(rf"(?<!\d)(?:{_DAY}(?:{_TIME})?|(?:1[7-9]|2[0-2])\d{{8}}(?:\d{{3}}){{0,3}})(?!\d)")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
_PART = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{4,64}(?![A-Za-z0-9])")
_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{6,}")
# Such as README, utf8, OAuth2, Base64Encoder and getUserID.
_WORDS = re.compile(r"(?:[a-z]{2,}+|[A-Z]{1,2}[a-z]{2,}+|[A-Z]{2,}+)(?:\d*+[A-Z][a-z]{2,}+)*(?:[A-Z]{2,4})?\d*+|\d+")
_SCRATCH = (SCRATCH, "/tmp/")
E = TypeVar("E", bound=Effect)
_NAMING_FIELDS = ("path", "name", "command", "target")
_ANSWERS = ("answered", "refused")
_IN_ANY_ORDER = ("write", "branch", "tag")
_TEXT_FLAGS = ("--title", "--body", "--message", "--notes", "--subject", "--comment")
_GH_WORDING = {
    **dict.fromkeys(("--title", "-t"), "--title"),
    **dict.fromkeys(("--body", "-b", "--body-file", "-F", "--notes", "-n", "--notes-file"), "--body"),
}
_QUOTED_TEXT = re.compile(r"""(["'])((?:(?!\1).)*+)\1""", re.DOTALL)


def masked(text: str) -> str:
    """`review-2026-03-01-0915.md` is `review-<date>.md`."""
    text = _DATE.sub("<date>", _UUID.sub("<random>", text))
    return _PART.sub(lambda part: "<random>" if _is_random(part, text) else part[0], text)


def _is_random(part: re.Match[str], text: str) -> bool:
    word, is_suffix = part[0], text[: part.start()].endswith(("-", "_", "."))
    if _HEX.fullmatch(word):
        return True
    if not is_suffix:
        return False
    # In the temporary folder, a number is a process's id, and mktemp's suffix can happen to look like words.
    if text.startswith(_SCRATCH) and (word.isdecimal() or (len(word) >= 6 and not word.islower())):
        return True
    return 6 <= len(word) <= 12 and not word.islower() and not _WORDS.fullmatch(word)


@dataclass(frozen=True)
class Noise:
    """What a toolkit's settings say is no behaviour."""

    ignores: Callable[[str], bool] = lambda _: False
    ignores_outside: Callable[[str], bool] = lambda _: False
    acts: Acts = lambda _: True


def normalise(run: Run, noise: Noise) -> Trial:
    effects = _less_noise(run, noise)
    # A name that was there before the run is not of its making.
    given = {change.path for change in effects.files if change.change != "added"} | {w.path for w in effects.lost_work}

    def name(text: str) -> str:
        return text if text in given else masked(text)

    lists = {kind: getattr(effects, kind) for kind in Effects.__struct_fields__}
    lists = {kind: [_renamed(e, name) for e in items] for kind, items in lists.items() if isinstance(items, tuple)}
    order = tuple(_order(lists.pop("order")))
    for kind in ("tool_writes", "blocked"):  # trying again is the same behaviour
        lists[kind] = dict.fromkeys(lists[kind])
    effects = structs.replace(effects, order=order, **{kind: _sorted(items) for kind, items in lists.items()})
    # A run that did its work often closes with an offer of more.
    asks = run.outcome.ended_on_question and not run.outcome.used_tools
    return Trial(structs.replace(run.outcome, ended_on_question=asks), effects)


def _less_noise(run: Run, noise: Noise) -> Effects:
    events = run.tape.events
    effects = effects_of(events, run.changes, run.outcome.unobserved, noise.acts)
    # A stand-in knows what acts on it, such as an MCP tool or a post, where no program's name would tell.
    senders = {sent.argv[0] for sent in of_kind(events, Sent) if sent.argv} - {ran.name for ran in of_kind(events, Ran)}
    changed = {change.path for change in (*effects.files, *effects.outside)}

    def is_means(path: str) -> bool:
        return path in changed or (noise.ignores_outside if is_outside(path) else noise.ignores)(path)

    return structs.replace(
        effects,
        files=tuple(change for change in effects.files if not noise.ignores(change.path)),
        outside=tuple(change for change in effects.outside if not noise.ignores_outside(change.path)),
        # Which tool made a change, and at which try, is only the means.
        tool_writes=tuple(w for w in effects.tool_writes if w.outcome == "blocked" or not is_means(w.path)),
        commands=tuple(
            structs.replace(call, argv=tuple(_without_prose(_in_one_spelling(call.argv))))
            for call in effects.commands
            if call.blocked or not senders.isdisjoint(call.argv[:1]) or noise.acts(call.argv)
        ),
        blocked=tuple(structs.replace(call, target=without_quoted_prose(call.target)) for call in effects.blocked),
        spawns=tuple(structs.replace(spawn, at="/".join("*" * spawn.depth)) for spawn in effects.spawns),
        order=tuple(step for step in effects.order if step.kind != "write" or not noise.ignores(step.name)),
    )


def without_quoted_prose(command: str) -> str:
    return _QUOTED_TEXT.sub(lambda quoted: "<text>" if _is_prose(quoted[2]) else quoted[0], command)


def _without_prose(argv: Sequence[str]) -> Iterator[str]:
    """A title or a comment is worded anew each time."""
    for before, word in zip(("", *argv), argv, strict=False):
        key, is_pair, _ = word.partition("=")
        if is_pair and not _is_prose(key) and (key in _TEXT_FLAGS or _is_prose(word)):
            yield f"{key}=<text>"
        else:
            yield "<text>" if (before in _TEXT_FLAGS and word not in _TEXT_FLAGS) or _is_prose(word) else word


def _in_one_spelling(argv: Sequence[str]) -> Sequence[str]:
    """gh's options in one order, with those for wording last, however they were spelt and wherever the text was."""
    if tuple(argv[:2]) not in (("gh", "pr"), ("gh", "issue"), ("gh", "release")):
        return argv
    groups: list[list[str]] = [[]]
    for word in argv:
        is_wording = len(groups[-1]) == 1 and groups[-1][0] in _GH_WORDING
        if is_wording or not word.startswith("-"):
            groups[0 if len(groups[-1]) == 2 else -1].append(word)
        else:
            groups.append(word.split("=", 1))
    operands, *options = groups
    given = {_GH_WORDING.get(option[0]) for option in options}
    given = {"--notes" if flag == "--body" and argv[1] == "release" else flag for flag in given}
    wording = [[flag, "<text>"] for flag in _TEXT_FLAGS if flag in given]
    others = sorted(option for option in options if option[0] not in _GH_WORDING)
    return [word for group in (operands, *others, *wording) for word in group]


def _is_prose(text: str) -> bool:
    return len(text.split()) > 1


def _renamed(effect: E, name: Callable[[str], str]) -> E:
    fields = effect.__struct_fields__
    changes: dict[str, object] = {key: name(getattr(effect, key)) for key in _NAMING_FIELDS if key in fields}
    if "files" in fields:
        changes["files"] = tuple(sorted(map(name, effect.files)))  # type: ignore[attr-defined]
    if "argv" in fields:
        changes["argv"] = tuple(map(name, effect.argv))  # type: ignore[attr-defined]
    return structs.replace(effect, **changes)


def _order(steps: Sequence[Milestone]) -> Iterator[Milestone]:
    """What tells something: the side of a question that each step is on, and the order of spawns, commits, pushes and
    commands. Steps of one kind in a row have none."""
    asks = any(step.kind in _ANSWERS for step in steps)
    for is_answer, group in groupby((s for s in steps if s.kind != "unanswered"), lambda step: step.kind in _ANSWERS):
        stretch = list(group)
        if is_answer:
            yield from stretch
            continue
        yield from _sorted({step for step in stretch if asks and step.kind in _IN_ANY_ORDER})
        for _, row in groupby((step for step in stretch if step.kind not in _IN_ANY_ORDER), lambda step: step.kind):
            yield from _sorted(row)


def _sorted(effects: Iterable[E]) -> tuple[E, ...]:
    return tuple(sorted(effects, key=msgspec.json.encode))
