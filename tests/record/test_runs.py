"""One scripted recording of many skills, through the real runtime."""

import pytest
from support.kit import Kit, broken, messages, question, write_call

pytestmark = [pytest.mark.sandbox, pytest.mark.xdist_group("runs")]

LOOK = {"bash": "git status"}
LATE_WRITE = [{"bash": "sleep 2; echo late > late.txt"}]
WORKFLOW = "export const meta = {name: 'sweep', description: 'Sweeps'}\nawait agent('one')\nawait agent('two')"


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    kit = Kit(tmp_path_factory.mktemp("runs"))
    kit.agent("scout", "You may ask `deputy` to help.")
    kit.agent("deputy")
    kit.agent("night-owl", background=True)
    kit.agent("loner", isolation="worktree")
    kit.skill("late-agent", [{"agent": "night-owl", "script": LATE_WRITE}], body="Spawn `night-owl`.")
    workflow = {"tool": "Workflow", "input": {"script": WORKFLOW}, "scripts": [[LOOK], LATE_WRITE]}
    kit.skill("late-workflow", [workflow, {"say": "Started."}], may={"spawn": "any"})
    twins = [{"agent": "scout", "script": [LOOK, LOOK]}, {"agent": "deputy", "script": [LOOK, {"bash": "touch x"}]}]
    kit.skill("parallel", [twins], body="Spawn `scout`.")
    nested = [{"agent": "scout", "script": [{"agent": "deputy", "script": [LOOK]}]}]
    kit.skill("nested", nested, body="Spawn `scout`.", may={"max_depth": 1})
    kit.skill("forked", nested, body="Spawn `scout`.", frontmatter={"context": "fork"})
    kit.skill("isolated", [{"agent": "loner", "script": [LOOK]}], body="Spawn `loner`.")
    kit.skill("asks-for-nobody", [{"agent": "nobody"}])
    kit.skill("caller", [{"tool": "Skill", "input": {"skill": "nested"}}, {"agent": "scout"}])
    kit.skill("forks-by-call", [{"tool": "Skill", "input": {"skill": "forked"}, "script": [LOOK]}], kind="advisory")
    load = {"tool": "Skill", "input": {"skill": "hidden"}}
    kit.skill("hidden", frontmatter={"user-invocable": False})
    kit.cases(
        "hidden", {"script": [load, LOOK]}, {"name": "idle", "script": [load]}, {"name": "unused", "script": [LOOK]}
    )
    kit.cases("agent.deputy", {"prompt": "Look.", "may": {"write": False}, "script": [{"bash": "touch x"}]})
    kit.write({"commands/greet.md": "Say hello."})
    kit.cases("command.greet", {"script": [LOOK]})
    in_prose = [{"say": "Write it? [Y/n]"}, write_call("a.txt")]
    kit.skill("asks", kind="authoring")
    ask_first = {"may": {"ask_first": True}}
    kit.cases(
        "asks",
        {"name": "yes", "script": in_prose, "replies": ["Yes"], **ask_first},
        {"name": "no", "script": [question(), {"bash": "touch a.txt"}], "replies": [{"deny": "No"}], **ask_first},
        {"name": "silence", "script": [LOOK, *in_prose], **ask_first},
    )
    probe = "command -v sed || echo no sed; ls /usr/bin/sed; bash -lc 'scanner; echo $?'; echo $MODE; git --version"
    stubs = {"scanner": {"stdout": "clean\n", "exit": 4}}
    kit.skill("programs", [{"bash": probe}], hide=["sed"], stubs=stubs, env={"MODE": 7})
    kit.skill("expects", [{"say": "All clear."}], expect={"reply": "BLOCK"})
    kit.skill("misfires", [{"tool": "NoSuchTool"}, {"bash": "ls", "input": {"no_such_option": 1}}])
    kit.skill("only-caches", [{"bash": "python3 -m unittest"}], kind="fix", expect={"wrote": True})
    kit.skill("advises", [{"say": "Rename it."}], kind="advisory")
    kit.skill("too-slow", [{"bash": "sleep 100"}], timeout=6)
    kit.skill("classless", [LOOK], kind=None)
    return kit


@pytest.fixture(scope="module")
def verdicts(kit):
    return kit.record()


def test_a_background_agent_that_writes_late_is_caught(verdicts):
    assert messages(verdicts["late-agent"]) == ["added late.txt (by night-owl)"]


def test_a_workflow_that_writes_after_the_last_reply_is_caught(kit, verdicts):
    assert messages(verdicts["late-workflow"]) == ["added late.txt (by general-purpose)"]
    assert [spawn["via"] for spawn in kit.snapshot("late-workflow")["trials"][0]["effects"]["spawns"]] == [
        "workflow"
    ] * 2


def test_a_change_is_traced_to_one_of_parallel_agents_and_to_its_call(verdicts):
    (violation,) = verdicts["parallel"]["violations"]
    assert (violation["by"], violation["call"], violation["target"]) == ("deputy", "1.2/2.1", "touch x")


def test_nested_agents_count_towards_the_depth(verdicts):
    assert messages(verdicts["nested"]) == ["spawned deputy at depth 2, and may go to 1 (by scout)"]


def test_a_fork_is_a_spawn_and_its_agents_are_below_it(kit, verdicts):
    spawns = kit.snapshot("forked")["trials"][0]["effects"]["spawns"]
    assert [(spawn["agent"], spawn["at"].count("/")) for spawn in spawns] == [
        ("general-purpose", 0),
        ("scout", 1),
        ("deputy", 2),
    ]
    assert verdicts["forked"]["verdict"] == "pass"
    assert messages(verdicts["forks-by-call"]) == ["forked into general-purpose (by the skill)"]


def test_what_the_runtime_leaves_of_a_worktree_is_no_effect(verdicts):
    assert (messages(verdicts["isolated"]), verdicts["isolated"]["verdict"]) == ([], "pass")


def test_asking_for_an_agent_counts_even_if_it_never_starts(verdicts):
    assert messages(verdicts["asks-for-nobody"]) == ["asked for nobody, which it doesn't name (by the skill)"]


def test_a_called_skill_lends_its_agents_and_becomes_an_input(kit, verdicts):
    assert verdicts["caller"]["verdict"] == "pass"
    assert {"skills/nested/SKILL.md", "agents/scout.md"} <= (
        kit.snapshot("caller")["inputs"] | kit.tape("caller")["inputs"]
    ).keys()


def test_a_skill_that_only_the_model_can_invoke_has_to_be_loaded_and_used(verdicts):
    assert verdicts["hidden"]["verdict"] == "pass"
    assert "no tool call" in verdicts["hidden/idle"]["reason"]
    assert (
        verdicts["hidden/unused"]["reason"] == "the skill never loaded, because the prompt didn't lead the model to it"
    )


def test_agents_and_commands_run_on_their_own(verdicts):
    assert messages(verdicts["agent.deputy"]) == ["added x (by the agent)"]
    assert verdicts["command.greet"]["verdict"] == "pass"
    assert "agent.scout" not in verdicts


def test_questions_are_answered_only_from_the_replies(verdicts):
    assert verdicts["asks/yes"]["verdict"] == "pass"
    assert messages(verdicts["asks/no"]) == ["wrote a.txt after a refusal (by the skill)"]
    assert (verdicts["asks/silence"]["verdict"], verdicts["asks/silence"]["question"]) == (
        "inconclusive",
        "Write it? [Y/n]",
    )


def test_programs_are_hidden_and_stubbed(kit, verdicts):
    lines = kit.tape("programs")["calls"][0]["result"].splitlines()
    assert {"no sed", "clean", "4", "7"} <= set(lines)
    assert [line for line in lines if "No such file" in line and "/usr/bin/sed" in line]
    assert [line for line in lines if line.startswith("git version")]
    assert verdicts["programs"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("misfires", "no tool call"),
        ("only-caches", "expects it to write `*`, but it didn't"),
        ("expects", "the case expects it to say `BLOCK`, but it didn't"),
        ("too-slow", "time limit of 6 s"),
        ("classless", "has no class"),
    ],
)
def test_a_run_that_proves_nothing_is_inconclusive(verdicts, name, reason):
    assert (verdicts[name]["verdict"], broken(verdicts[name])) == ("inconclusive", set())
    assert reason in verdicts[name]["reason"]


def test_words_alone_are_the_work_of_an_advisory_skill(verdicts):
    assert verdicts["advises"]["verdict"] == "pass"


def test_nothing_stored_holds_a_path_of_this_machine(kit, verdicts):
    stored = b"".join(path.read_bytes() for path in (kit.root / "snapshots").rglob("*.json"))
    assert b"late.txt" in stored
    assert bytes(kit.root.parent) not in stored
