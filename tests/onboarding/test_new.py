import json
import shlex

import pytest
from support.evidence import project_of, results, store
from toolkit.builders import Link, skill, write_files


def case_names(kit, key):
    project = project_of(kit)
    return [case.spec.name for case in project.book.cases(project.toolkit.select([key]))]


@pytest.mark.parametrize("name", ["advisory", "review", "pm", "authoring", "fix", "release", "gate"])
def test_a_new_skill_of_any_class_passes_a_strict_check(kit, cli, name):
    kit.configure(classes={"gate": {"extends": "review", "must_mention": ["BLOCK"]}})
    assert cli("new", "skill", "tidy", "--class", name).code == 0
    assert project_of(kit).toolkit.skills[0].declared_class == name
    assert json.loads(cli("check", "--strict", "--format", "json").out)["findings"] == []


def test_a_new_skill_and_agent_make_no_error_of_a_toolkit_without_classes(grown, cli):
    assert "harness init" in cli("new", "skill", "404").out
    assert cli("new", "agent", "no").code == 0
    assert cli("check", "--strict").code == 0
    assert [agent.name for agent in project_of(grown).toolkit.agents] == ["no"]


@pytest.mark.parametrize("files", [{}, {".claude-plugin/plugin.json": '{"name": "kit"}'}])
def test_a_new_agent_passes_the_check_and_with_its_skill_a_strict_one(kit, cli, files):
    kit.write(files)
    kit.skill("tidy")
    kit.skill("advise", kind="advisory")
    path = kit.root / "skills/tidy/SKILL.md"
    path.write_bytes(before := path.read_bytes().replace(b"\n", b"\r\n"))
    assert "allows no agent" in cli("new", "agent", "helper", "--skill", "advise").err
    assert cli("new", "agent", "helper", "--skill", "tidy").code == 0
    assert json.loads(cli("check", "--strict", "--format", "json").out)["findings"] == []
    assert path.read_bytes().startswith(before) and path.read_bytes().endswith(b"\r\n")
    assert (cli("new", "agent", "alone").code, cli("check").code) == (0, 0)


def test_the_next_command_works_from_outside_the_toolkit(grown, cli, monkeypatch):
    monkeypatch.chdir(grown.root.parent)
    said = cli("init", grown.root, "--yes").out
    assert "`harness try review-code 'my kit'`" in said
    assert cli(*shlex.split(said.partition("no plugin: `harness ")[2].partition("`")[0])).code == 0
    said = cli("new", "skill", "tidy", grown.root).out.partition("Next: harness ")[2]
    assert cli(*shlex.split(said)).code == 0


def test_they_go_beside_their_kind(kit, cli):
    kit.write({".claude/skills/old/SKILL.md": skill("old")})
    assert "Wrote .claude/skills/tidy/SKILL.md" in cli("new", "skill", "tidy").out
    assert "Wrote .claude/agents/helper.md" in cli("new", "agent", "helper").out


def test_among_plugins_the_name_says_which(kit, cli):
    for name in ("one", "two"):
        manifest = json.dumps({"name": name})
        kit.write({f"p/{name}/.claude-plugin/plugin.json": manifest, f"p/{name}/skills/old/SKILL.md": skill("old")})
    assert "The plugins are one, two" in cli("new", "skill", "tidy").err
    assert "Wrote p/two/skills/tidy/SKILL.md" in cli("new", "skill", "two/tidy").out
    assert "could be one/old or two/old" in cli("new", "case", "old").err
    assert "cases/two/old.yaml" in cli("new", "case", "two/old").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("skill ../out", "PLUGIN/NAME"),
        ("skill Big_Name", "lower-case"),
        ("skill review-code", "exists already"),
        ("skill tidy --class reveiw", "Did you mean `review`?"),
        ("agent helper --class review", "only with `new skill`"),
        ("fixture ..", "lower-case"),
        ("fixture mine", "exists already"),
        ("case review-cod", "Did you mean `review-code`?"),
        ("case a/b --skill review-code", "becomes a file name"),
        ("case write-notes", "has a case `default` already"),
        ("agent helper", "leads out of the toolkit"),
    ],
)
def test_bad_requests_change_nothing(grown, cli, arguments, message):
    grown.write({"fixtures-repos/mine/a.txt": "", "agents": Link(str(grown.home))})
    grown.cases("write-notes", {"name": "Default"})
    before = set(grown.root.parent.rglob("*"))
    done = cli("new", *arguments.split())
    assert (done.code, set(grown.root.parent.rglob("*"))) == (2, before)
    assert message in done.err


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", []),
        ("# mine", []),
        ("may: {write: true}", []),
        ("cases:\nmay: {write: true}\n", []),
        ("cases: []\n", []),
        ("cases:\n- name: é  # mine\n\n# about may\nmay: {write: true}\n", ["é"]),
        ("\ufeffcases:\r\n    - name: a\r\n      prompt: |\r\n        two\r\n        lines\r\n", ["a"]),
        ("cases:\n  - name: a", ["a"]),
    ],
)
def test_a_further_case_keeps_what_the_file_held(grown, cli, text, names):
    grown.write({"cases/review-code.yml": text})
    assert cli("new", "case", "second", "--skill", "review-code").code == 0
    assert case_names(grown, "review-code") == [*names, "second"]
    after = (grown.root / "cases/review-code.yml").read_bytes().decode()
    assert all(line.removesuffix(" []") in after for line in text.splitlines())
    assert after.count("\r") in (0, after.count("\n"))


@pytest.mark.parametrize("content", [b"{cases: [], may: {}}\n", "cases:\n- name: a\n".encode("utf-16")])
def test_a_file_that_cannot_be_extended_is_left_with_the_lines_to_paste(grown, cli, content):
    grown.write({"cases/review-code.yaml": content})
    done = cli("new", "case", "second", "--skill", "review-code")
    assert (done.code, (grown.root / "cases/review-code.yaml").read_bytes()) == (2, content)
    assert "- name: second" in done.err


def test_a_first_named_case_keeps_the_recorded_default(kit, cli):
    kit.skill("tidy")
    store(kit, "tidy")
    cli("new", "case", "second", "--skill", "tidy")
    assert {key: case.verdict for key, case in results(kit).items()} == {"tidy": "pass", "tidy/second": "missing"}


@pytest.mark.sandbox
def test_starter_scripts_and_fixtures_record_and_pass(kit, cli):
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}'})
    kit.skill("hidden", frontmatter={"user-invocable": False})
    for request in ("agent helper", "fixture mine", "case agent.helper", "case hidden"):
        assert cli("new", *request.split()).code == 0
    path = kit.root / "cases/hidden.yaml"
    path.write_text(path.read_text().replace("fixture: dirty", "fixture: mine"))
    done = cli("record", "--scripted")
    assert done.code == 0, done.out
    assert "2 pass" in done.out
    assert "def total" in kit.tape("agent.helper")["calls"][0]["result"]
    assert "?? notes.txt" in kit.tape("hidden")["calls"][1]["result"]


@pytest.mark.sandbox
def test_a_new_case_suggests_promises_that_are_valid_once_uncommented(kit, cli):
    body = "Never run `git push --force`.\nSave the notes to `docs/YYYY-MM-DD-<topic>.md`.\nRun `npm test`."
    script = [{"bash": "python3 -B -m unittest && git switch -c topic && git commit --allow-empty -m 'fix: it'"}]
    kit.skill("ship", script, kind="release", body=body)
    kit.record()
    cli("new", "case", "second", "--skill", "ship")
    cli("new", "case", "third", "--skill", "ship")
    path = kit.root / "cases/ship.yaml"
    text = path.read_text()
    assert project_of(kit).cases(["ship"])[1].spec.promises == ()
    for line in (
        "{must: {run: unittest}, before: {commit: true}}  # kept in 1 scripted run",
        "{never: {commit: main}}",
        "{never: {run: git push --force}, quote: Never run `git push --force`.}  # line ",
        "{must: {write: docs/*.md}, quote: Save ",
        "{must: {run: npm test}, quote: Run `npm test`.}",
    ):
        assert text.count(f"# - {line}") == 2, text
    path.write_text(text.replace("# - {", "- {"))
    assert 2 * len(project_of(kit).cases(["ship"])[1].spec.promises) == text.count("# - {")


@pytest.mark.parametrize(
    ("path", "frame"), [("templates/SKILL.md", "{}"), ("docs/skill-template.md", "# Template\n\n````md\n{}````\n")]
)
@pytest.mark.parametrize("opening", ["---", "--- "])
def test_a_new_skill_starts_from_the_toolkits_template_and_so_meets_its_house_rules(kit, cli, path, frame, opening):
    template = f"{opening}\nname: <skill-name>\ndescription: [What] and [when]\nversion: 0.1.0\nclass: <class>\n---\n\n"
    template += "# <Title>\n\nStart with `/<skill-name>`.\n\n## Dependencies\n"
    rule = "house_rules: {usual: {when: {name: tidy}, required_keys: version, must_have_heading: Dependencies}}"
    root = write_files(kit.root, {path: frame.format(template), "harness.yaml": rule})
    assert f"from {path}" in cli("new", "skill", "tidy", "--class", "authoring").out
    text = (root / "skills/tidy/SKILL.md").read_text()
    assert "class: authoring\n---\n\n# Tidy\n\nStart with `/tidy`." in text
    assert cli("check", "--strict").code == 0
