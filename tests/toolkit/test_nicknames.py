import pytest
from support.evidence import project_of

AGENTS = ("correctness-reviewer", "security-reviewer", "test-runner", "test-writer")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Spawn the correctness agent.", {"correctness-reviewer"}),
        ("Then hand the diff to the **Security review** subagent.", {"security-reviewer"}),
        ("Launch the correctness and security agents in parallel.", {"correctness-reviewer", "security-reviewer"}),
        ("Use a test writing agent.", {"test-writer"}),
        ("Spawn the reviewer agent, then the test agent.", set()),
        ("Never spawn the security agent.", set()),
        ("The security agent is another team's.", set()),
    ],
)
def test_a_part_of_a_name_names_the_one_agent_that_it_fits(kit, text, named):
    kit.skill("look", body=text)
    for name in AGENTS:
        kit.agent(name)
    project = project_of(kit)
    assert project.graph.named_agents(project.toolkit.skills[0]) & set(AGENTS) == named
    assert named.isdisjoint(agent.name for agent in project.graph.unused_agents())
