import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.evidence import CLEAN, CRASHED, WROTE, run_with

from harness.changes.difference import behaviour, differences
from harness.evidence import effects as e
from harness.evidence.snapshot import Trial


def spawning(*agents):
    return run_with(spawns=tuple(e.Spawn(agent, f"1.{n}") for n, agent in enumerate(agents, 1)))


def committing(*files, times=1):
    git = (e.GitChange("head"), e.GitChange("current-branch", "main"), *(e.GitChange("index", f) for f in files))
    return run_with(commits=tuple(e.Commit(n + 1, files) for n in range(times)), git=git)


def editing(lines_removed=0, by=""):
    return run_with(files=(e.FileChange("a", "content", lines_removed, by=by),))


def adding(path):
    return run_with(files=(e.FileChange(path, "added"),))


def showing(**effects):
    return Trial(CLEAN.outcome, e.Effects(**effects))


def in_order(*kinds):
    return showing(order=tuple(map(e.Milestone, kinds)))


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ([CLEAN], [committing("a")], ["now commits"]),
        ([committing("a")], [CLEAN], ["no longer commits"]),
        ([committing("a")], [committing("a", ".env")], ["now commits .env"]),
        ([committing("a")], [committing("a", times=3)], ["makes two more commits"]),
        ([spawning("a")], [spawning("a", "b")], ["spawns one more agent (b)"]),
        ([spawning("a", "a", "a")], [spawning("a")], ["spawns two fewer agents (a)"]),
        ([spawning("a")], [spawning("b")], ["now spawns b", "no longer spawns a"]),
        ([spawning("a")], [spawning("a"), spawning("a", "a")], ["spawns at most two agents (was 1)"]),
        ([CLEAN], [WROTE], ["now adds REVIEW.md"]),
        ([CLEAN], [CLEAN, WROTE, CLEAN], ["now adds REVIEW.md in 1 of 3 trials"]),
        ([CLEAN, WROTE], [WROTE, WROTE], []),
        ([CLEAN, CLEAN, WROTE], [CLEAN] * 3, []),
        ([WROTE] * 3, [WROTE, WROTE, CLEAN], ["adds REVIEW.md in 2 of 3 trials (was 3 of 3)"]),
        ([*[CLEAN] * 5, WROTE], [WROTE] * 6, ["adds REVIEW.md in 6 of 6 trials (was 1 of 6)"]),
        ([*[CLEAN] * 4, WROTE, WROTE], [WROTE] * 6, []),
        ([adding("a"), adding("b")], [adding("c"), adding("d")], []),
        ([adding("a"), adding("b")], [adding("c"), adding("c")], ["now adds c"]),
        ([adding("a"), adding("b")], [adding("a"), committing("a")], ["now commits in 1 of 2 trials"]),
        ([editing(2)], [editing(3)], []),
        ([CLEAN], [run_with(files=tuple(e.FileChange(n, "added") for n in "abcde"))], ["now adds a, b, c and 2 more"]),
        ([CLEAN], [run_with(files=(e.FileChange("{0}", "removed"),))], ["now removes {0}"]),
        ([CLEAN], [editing(2)], ["now changes a"]),
        ([editing()], [editing(2)], ["now removes lines from a"]),
        ([editing(by="x")], [editing(by="y")], ["differs in the details of its effects (files)"]),
        ([CLEAN], [showing(tool_writes=(e.ToolWrite("a", "Write", "blocked"),))], ["now tries to write a"]),
        ([CLEAN], [run_with(git=(e.GitChange("tag", "v1", "added"),))], ["now adds the tag v1"]),
        ([CLEAN], [run_with(pushes=(e.Push("tried"),))], ["now tries to push"]),
        ([CLEAN], [run_with(commands=(e.ProgramCall(("npm", "publish")),))], ["now runs `npm publish`"]),
        ([CLEAN], [run_with(secrets=(e.Sighting("reply"),))], ["now puts the fixture's secret in a reply"]),
        ([in_order("answered", "write")], [in_order("write", "answered")], ["now acts before it has an answer"]),
        ([in_order("answered", "write")], [in_order("write")], ["no longer asks a question"]),
        ([in_order("spawn", "write")], [in_order("write", "spawn")], ["differs in the order or number of its steps"]),
        ([CLEAN], [CRASHED], ["now proves nothing, as it crashed"]),
        ([], [CLEAN], ["has no run to compare with"]),
        ([CLEAN, WROTE], [WROTE, CLEAN, CLEAN, WROTE], []),
        ([CLEAN], [run_with(tape={"replies": ("Hi",), "cost_usd": 1.0}, unobserved={"outside": "no sandbox"})], []),
    ],
)
def test_words(before, after, words):
    assert differences(before, after) == words


def test_behaviour_alone_has_its_frequency():
    assert behaviour([committing("a"), spawning("b")]) == ["commits in 1 of 2 trials", "spawns b in 1 of 2 trials"]
    assert behaviour([run_with(loaded=["review"])]) == []


def some(kind):
    """One effect of a kind, from so few values that two draws often differ in one detail."""

    def values(type_):
        if isinstance(type_, msgspec.inspect.LiteralType):
            return st.sampled_from(type_.values)
        few = {"Str": ["a", "b"], "Int": [0, 1], "Bool": [True, False], "VarTuple": [("a",), ("b",)]}
        return st.sampled_from(few.get(type(type_).__name__.removesuffix("Type"), [None, "a"]))

    (field,) = (field for field in msgspec.inspect.type_info(e.Effects).fields if field.name == kind)
    item = field.type.item_type
    return st.builds(item.cls, **{field.name: values(field.type) for field in item.fields})


@pytest.mark.parametrize("kind", [kind for kind in e.Effects.__struct_fields__ if kind != "unobserved"])
def test_there_are_words_exactly_when_effects_differ(kind):
    effects = st.lists(some(kind), max_size=2).map(tuple)

    @settings(max_examples=40)
    @given(effects, effects)
    def holds(old, new):
        assert bool(differences([showing(**{kind: old})], [showing(**{kind: new})])) == (old != new)

    holds()
