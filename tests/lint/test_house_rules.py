import pytest
from toolkit.builders import agent, skill

from harness.errors import HarnessError
from harness.spec import expressions

SEMVER = "{schema: {properties: {version: {format: semver}}}}"
OWNED = (
    "{when: {name: a}, required_keys: owner, schema: {required: [owner], anyOf: [{properties: {owner: {const: us}}}],"
    " propertyNames: {enum: [name, description, class, metadata]}}}"
)
VERSIONED = "{when: {name: a}, required_keys: version, schema: {properties: {version: {format: semver}}}}"
COST = "{when: {spawns: true}, unless: {name: lead}, must_match: '(?i)cost'}"
NEEDS = "{when: {names_program: true}, must_have_heading: Dependencies}"
GATE = "{when: {class: review, frontmatter: {subclass: gate}}, must_mention: BLOCK}"


@pytest.fixture
def house(findings):
    def under(rule, files):
        found = findings(files | {"harness.yaml": f"house_rules:\n  ours: {rule}"})
        return [finding for finding in found if finding.rule.startswith("house-")]

    return under


@pytest.mark.parametrize(
    ("rule", "keys", "body", "lines"),
    [
        ("{when: {name: a}, required_keys: [author, class]}", "", "", [1]),
        ("{when: {name: a}, required_keys: author}", "author:", "", [5]),
        ("{when: {name: a}, required_keys: author}", "metadata: {author: us}", "", []),
        (SEMVER, "version: 1.2.0-rc.1", "", []),
        (SEMVER, "version: 1.2", "", [5]),
        (SEMVER, "version: v1.2.0", "", [5]),
        (GATE, "subclass: gate", "<!-- BLOCK --> UNBLOCKED", [1]),
        (GATE, "subclass: gate", "Answer BLOCK.", []),
        (VERSIONED, "metadata:\n  version: '1.2'", "", [6]),
        (VERSIONED, "metadata:\n  version: 1.2.0", "", []),
        (OWNED, "metadata: {owner: us}", "", []),
        (OWNED, "metadata: {owner: nobody}", "", [1]),
        (OWNED, "metadata: {owner: us}\ncolor: red", "", [1]),
        (VERSIONED, "version: 1.2.0\nmetadata: {version: other}", "", []),
        ("{when: {name: a}, must_mention: ЖДУ}", "", "МЕЖДУ", [1]),
        ("{when: {name: a}, must_mention: ЖДУ}", "", "«ЖДУ»", []),
        (GATE, "subclass: gate", "BLOCKÉ", [1]),
        (GATE, "subclass: gate", "結果はBLOCKです", []),
        (GATE, "subclass: scan", "", []),
        (COST, "", "Spawn `style-judge`.", [1]),
        (COST, "", "Launch two agents.", [1]),
        (COST, "", "Spawn `style-judge`. Cost: one agent.", []),
        (COST, "", "Never spawn `style-judge`.", []),
        (NEEDS, "", "Run `gitleaks git`.", [1]),
        (NEEDS, "", "```sh\ncat a | oddlint\n```\n\n```md\n## Dependencies\n```", [1]),
        (NEEDS, "", "Run `gh pr view`.\n\n## 2. Dependencies", []),
        (NEEDS, "", "Run `git diff --stat` on `src`.", []),
        ("{must_not_match: TODO}", "", "<!-- TODO -->\nTODO", [7]),
    ],
)
def test_frontmatter_and_text(house, rule, keys, body, lines):
    files = {"skills/a/SKILL.md": skill("a", body, f"class: review\n{keys}".strip())}
    assert [(found.path, found.line) for found in house(rule, files)] == [("skills/a/SKILL.md", n) for n in lines]


def test_a_rule_has_its_own_kinds_severity_and_help(house):
    [found] = house("{for: agent, required_keys: color, severity: warning, help: Pick one.}", {})
    assert (found.path, found.severity, found.help, found.layer) == ("agents/style-judge.md", "warning", "Pick one.", 1)


def test_a_schema_can_be_a_file(house):
    [found] = house("{schema: skill.json}", {"skill.json": '\ufeff{"required": ["author"]}'})
    assert "'author' is a required property" in found.message


@pytest.mark.parametrize(
    ("index", "more", "expected"),
    [
        ("| Name | Does |\n|---|---|\n| `/lead` | x |\n| `style-judge` | y |", "", []),
        ("- [lead](skills/lead/SKILL.md)\n- agents/style-judge.md\n\nAlso:\n\n- `make`: builds", "", []),
        ("They lead the way. `style-judge-2` <!-- `lead` -->", "", ["`style-judge` isn't", "`lead` isn't"]),
        ("| name |\n|---|\n| lead |\n| style-judge |\n| retired |", "", ["lists `retired`"]),
        ("- **lead**: x\n- **retired**: y\n\nSee `style-judge`.", "", ["lists `retired`"]),
        ("`lead`, `style-judge` and [one more](agents/retired.md)", "", ["lists `retired`"]),
        ("## lead\n## style-judge\n## retired", ", entry: '^## (.+)'", ["lists `retired`"]),
    ],
)
def test_an_index_names_everything_and_nothing_else(house, index, more, expected):
    found = house(f"{{for: [skill, agent], listed_in: README.md{more}}}", {"README.md": index})
    assert len(found) == len(expected)
    assert all(words in finding.message for words, finding in zip(expected, found, strict=True))


def test_a_missing_index_is_an_error(house):
    assert [found.message for found in house("{listed_in: INDEX.md}", {})] == [
        "There is no index `INDEX.md`. (house rule `ours`)"
    ]


def test_a_rule_that_selects_nothing_says_so(found):
    config = "house_rules:\n  ours: {for: command, must_mention: x}"
    assert found({"harness.yaml": config, "agents/style-judge.md": agent("style-judge")}) == [
        "notice idle-house-rule 2"
    ]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{for: skill}", "needs one of"),
        ("{must_match: '('}", "no regular expression"),
        ("{must_mentoin: x}", "nearest valid key is `must_mention`"),
        ("{when: {class: reveiw}, must_mention: x}", "Did you mean `review`"),
        ("{schema: {type: text}}", "not a JSON Schema"),
        ("{schema: ../outside.json}", "has no file"),
        ("{schema: {$ref: other.json}}", "in the same schema"),
        ("{schema: {$ref: '#'}}", "in a circle"),
        ("{listed_in: README.md, entry: x}", "exactly one group"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(house, rule, cause):
    with pytest.raises(HarnessError, match=rf"(?s)harness.yaml:[12]: .*{cause}"):
        house(rule, {})


def test_a_schema_in_json_keeps_its_nulls_and_escapes(house):
    schema = '{"title": "\\ud83d\\udd27", "properties": {"name": {"const": null}}}'
    [found] = house("{schema: skill.json}", {"skill.json": schema})
    assert "None was expected" in found.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\ufeff{}\r\n", "is empty"),
        ("# soon", "is empty"),
        ('{"not":' * 400 + "{}" + "}" * 400, "deep"),
    ],
    ids=["empty", "no keys", "comment", "deep"],
)
def test_a_schema_file_that_can_check_nothing_is_refused(house, text, cause):
    with pytest.raises(HarnessError, match=f"harness.yaml:2: .*{cause}"):
        house("{schema: skill.json}", {"skill.json": text})


SLOW = r"'^(a|aa|\w)+\.$'"


@pytest.mark.parametrize(
    "rule",
    [
        f"{{must_match: {SLOW}}}",
        f"{{must_not_match: {SLOW}}}",
        f"{{when: {{matches: {SLOW}}}, must_mention: x}}",
        f"{{listed_in: README.md, entry: {SLOW}}}",
        f"{{schema: {{properties: {{note: {{pattern: {SLOW}}}}}}}}}",
        f"{{schema: {{patternProperties: {{{SLOW}: true}}, additionalProperties: false}}}}",
        f"{{schema: {{unevaluatedProperties: false, patternProperties: {{{SLOW}: true}}}}}}",
    ],
)
def test_no_regular_expression_of_a_house_rule_can_hang_check(house, rule, monkeypatch):
    monkeypatch.setattr(expressions, "SECONDS", 0.05)
    expressions.expression.cache_clear()
    text = "a" * 60 + "!."
    page = f"---\nname: a\ndescription: Looks.\nnote: {text}\n{text}: 1\n---\n{text}\n"
    with pytest.raises(HarnessError, match="ran past its limit"):
        house(rule, {"skills/a/SKILL.md": page, "README.md": text})
    expressions.expression.cache_clear()
