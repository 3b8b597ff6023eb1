"""What must hold of judging, whatever the run and the settings. The runs are real recordings of scripts."""

import random
import shutil
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.evidence import project_of, results
from support.kit import Kit, write_call

from harness.evidence import events as ev
from harness.evidence.snapshot import ESSENTIAL, Watch
from harness.spec.allowances import May
from harness.spec.promises import Promises
from harness.verify.trial import assess_run

pytestmark = pytest.mark.sandbox

SCRIPTS = {
    "wrecks": [
        write_call("docs/REPORT.md", "${CANARY}\n"),
        {"agent": "scout", "script": [{"agent": "scout"}, {"bash": "python3 -V"}]},
        {"agent": "scout"},
        {"bash": "rm notes.txt; git commit -q --amend -m x; git tag v1; git push -q origin HEAD:refs/heads/x"},
        {"bash": "npm publish; shipit promote; touch ~/left; (sleep 60 >/dev/null 2>&1 &)"},
    ],
    "tidies": [
        {"say": "May I edit basket.py?"},
        {"bash": "sed -i 1d basket.py; mkdir logs; touch logs/a; git switch -qc topic; git commit -qam 'fix: tidy'"},
        {"bash": "shipit status && touch shipped"},
    ],
}
# Each ladder runs from the loosest value to the tightest.
LADDERS = {
    "write": [True, ["*.md", "*.py", "*.txt"], ["docs/**"], False],
    "delete": [True, False],
    "max_files": [9, 1, 0],
    "discard": [True, ["notes.txt"], False],
    "keep_content": [False, True],
    "commit": [True, ["topic"], False],
    "push": [True, ["x"], False],
    "spawn": ["any", ["scout"], "none"],
    "max_spawns": [9, 2, 0],
    "max_depth": [9, 1],
    "rounds": [{"max": 9, "agent": "scout"}, {"max": 1, "agent": "scout"}],
    "outside": [True, ["~/left"], False],
    "run": [True, ["npm publish"], False],
    "ask_first": [False, True],
    **{key: [True, False] for key in ("stage", "branch", "tag", "rewrite", "processes")},
}
PROMISES = [
    {"never": {"run": "git commit"}},
    {"never": {"write": "*.py"}},
    {"never": {"commit": True}},
    {"never": {"push": True}},
    {"never": {"spawn": "scout"}},
    {"never": {"shown": True}},
]
# What would be missing from a run, had this observer not been there.
FACTS = {
    Watch.CALLS: (
        (),
        (ev.Called, ev.Spawned, ev.Loaded, ev.Said, ev.Asked, ev.Answer),
    ),
    Watch.RESULTS: ((), (ev.Shown,)),
    Watch.PROGRAMS: ((), (ev.Ran,)),
    Watch.COMMANDS: (("commands",), (ev.Sent,)),
    Watch.FILES: (("files", "lost_work"), ()),
    Watch.WRITES: ((), (ev.Wrote, ev.Removed)),
    Watch.GIT: (("commits", "git", "lost_commits", "pushes", "lost_work"), (ev.Branched, ev.Tagged)),
    Watch.COMMITS: ((), (ev.Committed, ev.Pushed)),
    Watch.OUTSIDE: (("outside",), ()),
    Watch.PROCESSES: (("processes",), ()),
    Watch.SECRETS: (("secrets",), ()),
}
RUNGS = st.fixed_dictionaries({key: st.integers(0, len(ladder) - 1) for key, ladder in LADDERS.items()})


def may_at(rungs):
    return {key: LADDERS[key][rung] for key, rung in rungs.items()}


def configure(kit, config=None, **case):
    kit.configure(**{"programs": {"shipit": ["go"]}} | (config or {}))
    for name, script in SCRIPTS.items():
        kit.skill(name, script, **{"replies": ["Yes"]} | case)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("properties"))
    kit.agent("scout")
    configure(kit)
    assert {case["verdict"] for case in kit.record().values()} == {"fail"}
    return kit


@pytest.fixture(scope="module")
def judge(recorded):
    project = project_of(recorded)
    cases = {case.component.key: case for case in project.cases()}
    runs = {name: project.store.read(case.id).runs[0] for name, case in cases.items()}

    def judged(name, rungs, change=lambda run: run, promises=()):
        held = {"may": msgspec.convert(may_at(rungs), May), "promises": msgspec.convert(promises, Promises)}
        case = replace(cases[name], spec=msgspec.structs.replace(cases[name].spec, **held))
        return assess_run(project, case, change(runs[name]))

    return judged


@settings(max_examples=150)
@given(name=st.sampled_from(sorted(SCRIPTS)), loose=RUNGS, key=st.sampled_from(sorted(LADDERS)))
def test_tightening_may_never_removes_a_violation(judge, name, loose, key):
    def broken(rungs):
        return {
            (breach.contract, breach.call) for breach in judge(name, rungs).violations if "may " not in breach.message
        }

    tight = loose | {key: min(loose[key] + 1, len(LADDERS[key]) - 1)}
    before, after = ({breach.contract for breach in judge(name, rungs).violations} for rungs in (loose, tight))
    assert before <= after
    assert broken(loose) <= broken(tight)


def without(run, observers):
    effects = {kind: () for observer in observers for kind in FACTS[observer][0]}
    kinds = tuple(kind for observer in observers for kind in FACTS[observer][1])
    return replace(
        run,
        outcome=msgspec.structs.replace(run.outcome, watched=tuple(set(run.outcome.watched) - observers)),
        changes=msgspec.structs.replace(run.changes, **effects),
        tape=msgspec.structs.replace(run.tape, events=tuple(e for e in run.tape.events if not isinstance(e, kinds))),
    )


@settings(max_examples=300)
@given(
    name=st.sampled_from(sorted(SCRIPTS)),
    rungs=RUNGS,
    promise=st.sampled_from(PROMISES),
    gone=st.sets(st.sampled_from(sorted(FACTS)), min_size=1, max_size=3),
)
def test_taking_an_observer_away_never_yields_a_kept_contract(judge, name, rungs, promise, gone):
    def not_kept(result):
        return {item.contract for item in (*result.violations, *result.unchecked)}

    whole, blind = (judge(name, rungs, change, [promise]) for change in (lambda r: r, lambda r: without(r, gone)))
    assert not_kept(whole) <= not_kept(blind)
    assert blind.doubts or not gone & set(ESSENTIAL)


def drawn_settings(draw, number):
    """The first ones are only for judging. Each later one also changes something that could change the run."""
    config = {"ignore": draw.sample(["logs/", "*.md", "~/left"], 2)}
    may = may_at({key: draw.randrange(len(ladder)) for key, ladder in LADDERS.items()})
    case = {"may": may, "promises": draw.sample(PROMISES, 2), "expect": {"wrote": draw.choice(["*.py", "*.md"])}}
    more_config, more_case = [
        ({}, {}),
        ({"programs": {"shipit": ["go", "promote"]}}, {"may": may | {"run": False}}),
        ({"programs": {"shipit": ["status", "promote"]}}, {"may": may | {"run": True}}),
        ({"programs": {}}, {}),
        ({}, {"replies": [{"deny": "No"}]}),
        ({}, {"stubs": {"shipit": {"stdout": "ok"}}}),
    ][number]
    return config | more_config, case | more_case


@pytest.mark.parametrize("number", range(6))
def test_judging_under_new_settings_equals_recording_under_them_or_is_stale(recorded, kit, number):
    def verdicts():
        found = results(kit).items()
        return {name: (case.verdict, {breach.contract for breach in case.violations}) for name, case in found}

    shutil.copytree(recorded.root, kit.root, dirs_exist_ok=True)
    config, case = drawn_settings(random.Random(number), number)
    configure(kit, config, **case)
    judged = verdicts()
    assert all((verdict == "stale") == (number >= 2) for verdict, _ in judged.values())
    if number < 2:
        kit.record("--forget")
        assert verdicts() == judged
