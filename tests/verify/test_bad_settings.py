"""Mistakes in config, cases and fixtures."""

import re

import pytest
from support.evidence import project_of

from harness.errors import HarnessError
from harness.verify.assess import assess

CASE, FIXTURE = "cases/look.yaml", "fixtures-repos/dirty/fixture.yaml"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("harness.yaml", "# note\nignroe: []", ":2: unknown key `ignroe`. The nearest valid key is `ignore`"),
        (
            "harness.yaml",
            "classes:\n  a:\n    may:\n      wrte: true",
            ":4: unknown key `wrte`. The nearest valid key is `write`",
        ),
        ("harness.yaml", "classes:\n  a:\n    extends: reveiw", ":3: unknown class `reveiw`. Did you mean `review`?"),
        ("harness.yaml", "classes:\n  a: {extends: b}\n  b: {extends: a}", ":2: classes extend each other in a circle"),
        ("harness.yaml", "ignore: []\nignore: []", ":2: invalid YAML: the key `ignore` is given twice"),
        ("harness.yaml", "ignore: logs/", ":1: `ignore`: Expected `array`, got `str`"),
        ("harness.yaml", "ignore: [a\nb: c", ":2: invalid YAML"),
        ("harness.yaml", 'ignore:\n- "a\n- b\n\n', ":2: invalid YAML: found unexpected end of stream. Close each"),
        ("harness.yaml", "a: 1\nb:\xa02\nc: 3\n", ":2: invalid YAML: could not find expected ':'. Here or just above"),
        ("harness.yaml", "assign:\n\ta: b", "any token. Indent with spaces"),
        ("harness.yaml", "```yaml\nignore: []\n```", "any token. Remove Markdown's code fence"),
        ("harness.yaml", 'ignore: ["\\d"]', "escape character. Put text that has a backslash in single quotes"),
        ("harness.yaml", "ignore: [*.log]", "needs quotes"),
        ("harness.yaml", "ignore:\n- !keep.log", "needs quotes"),
        (CASE, "promises:\n- quote: Note: never", "needs quotes"),
        ("harness.yaml", "- a", ":1: Expected `object`, got `array`"),
        ("harness.yaml", b"# caf\xe9\n", ": not readable as text"),
        ("harness.yaml", "a: " + "[" * 500_000, "invalid YAML"),
        ("harness.yaml", "a: &a [*a]", "past the limit"),
        ("harness.yaml", "ignore: !reference [a]", ":1: invalid YAML: the tag `!reference`"),
        ("harness.yaml", "<<: 1", ":1: invalid YAML: `<<` takes a mapping"),
        ("harness.yaml", BOMB, "with aliases expanded"),
        ("harness.yaml", "a: " + "[" * 70 + "]" * 70, "past the limit of 60 levels"),
        (
            CASE,
            "cases:\n- name: a\n- name: b\n  promt: hi",
            ":4: unknown key `promt`. The nearest valid key is `prompt`",
        ),
        (
            CASE,
            "cases:\n- script:\n  - bash: ls\n  - - bsah: ls",
            ":4: unknown key `bsah`. The nearest valid key is `bash`",
        ),
        (CASE, "cases:\n- script:\n  - bash: ls\n  - {bash: ls, say: hi}", ":4: a step needs exactly one of"),
        (CASE, "cases:\n- stubs:\n    npm: {stdot: x}", ":3: unknown key `stdot`. The nearest valid key is `stdout`"),
        (CASE, "may:\n  rounds:\n    mx: 2", ":3: unknown key `mx`. The nearest valid key is `max`"),
        (CASE, "may:\n  spawn: nobody", ":2: `spawn`: 'nobody' is not one of"),
        (CASE, "cases:\n- trials: 0", ":2: `trials`: 0 is less than the minimum of 1"),
        (CASE, "cases:\n- name: a\n  fixture: dirt", ":3: there is no fixture `dirt`. Did you mean `dirty`?"),
        (CASE, "cases:\n- fixture: ../skills", ":2: there is no fixture `../skills`"),
        (CASE, "cases:\n- name: ../up", ":2: the case name `../up` becomes a file name"),
        (CASE, "cases:\n- name: a\n- name: A", ":3: there are two cases called `A`"),
        (CASE, "cases:\n- env: {ANTHROPIC_BASE_URL: x}", ":2: `env` can't set `ANTHROPIC_BASE_URL`"),
        (FIXTURE, "steps:\n- files: {a: b}\n  comit: x", ":3: unknown key `comit`. The nearest valid key is `commit`"),
        (FIXTURE, "steps:\n- files: {../a: b}", ":2: `../a` must be a relative path"),
        (FIXTURE, "steps:\n- files: {.git/config: b}", ":2: `.git/config` must be a relative path"),
        (FIXTURE, "steps:\n- remove: /etc", ":2: `/etc` must be a relative path"),
        (FIXTURE, "steps:\n- copy: base", ":2: the fixture `dirty` has no folder `base`"),
    ],
    ids=lambda value: re.sub(r"\W+", "_", str(value)[:30]),
)
def test_the_error_gives_the_file_the_line_and_the_remedy(kit, file, text, message):
    kit.skill("look")
    kit.write({file: text})
    with pytest.raises(HarnessError) as error:
        assess(project_of(kit))
    assert str(error.value).startswith(file)
    assert message in str(error.value)


@pytest.mark.parametrize("command", [("assert",), ("record", "--scripted")])
def test_a_wrong_key_exits_2(kit, command):
    kit.skill("look", promt="hi")
    done = kit.run(*command)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: cases/look.yaml:2: unknown key `promt`")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_case_file_reads_the_same_however_it_was_saved(kit, encoding, newline):
    text = "may:\ncases:\n- name: 確認\n  prompt: |\n    a\n    b\n  replies: [Yes, {deny: No}, 2026-01-01]\n"
    kit.skill("look")
    kit.write({CASE: text.replace("\n", newline).encode(encoding), "harness.yaml": ""})
    project = project_of(kit)
    (case,) = project.book.cases(project.toolkit.skills)
    yes, no, date = case.spec.replies
    assert (case.spec.name, case.spec.prompt, yes, no.deny, date) == ("確認", "a\nb\n", "Yes", "No", "2026-01-01")


def test_a_case_can_merge_another(kit):
    kit.skill("look")
    kit.write({CASE: "cases:\n- &a {name: a, prompt: x, trials: 2}\n- {name: b, <<: [{trials: 3}, *a]}\n"})
    assert [(c.spec.name, c.spec.prompt, c.spec.trials) for c in project_of(kit).cases()] == [
        ("a", "x", 2),
        ("b", "x", 3),
    ]


@pytest.mark.parametrize(("written", "name"), [("cafe\u0301", "caf\xe9"), ("समीक्षा", "समीक्षा")])
def test_a_case_name_may_have_combining_marks(kit, written, name):
    kit.skill("look")
    kit.write({CASE: f"cases:\n- name: {written}\n"})
    assert [case.spec.name for case in project_of(kit).cases()] == [name]
