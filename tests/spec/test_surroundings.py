import msgspec
import pytest

from harness.errors import HarnessError
from harness.spec.cases import CaseSpec
from harness.spec.fixtures import load_fixture
from harness.spec.surroundings import Stub
from harness.spec.yamlfile import read_yaml


@pytest.fixture
def case(tmp_path):
    def read(text):
        (tmp_path / "case.yaml").write_text(text)
        return read_yaml(tmp_path / "case.yaml", CaseSpec, "case.yaml")

    return read


def test_text_fields_get_the_text_as_it_was_written(case):
    spec = case(
        "name: 2026\nenv: {AT: 12:30, MODE: 0755, V: 1.10, BIG: 1_000, ON: True, X: .inf}\nreplies: [1]\n"
        "setup: [{tag: 1.10, files: {007: 0x10}}]\nstubs: {tool: [{stdout: 8.0, exit: 1}]}\n"
        "script: [{tool: T, input: {at: 12:30, n: 2, share: 1.50}}]"
    )
    assert spec.env == {"AT": "12:30", "MODE": "0755", "V": "1.10", "BIG": "1_000", "ON": "True", "X": ".inf"}
    assert (spec.name, spec.replies) == ("2026", ("1",))
    assert (spec.setup[0].tag, spec.setup[0].files) == ("1.10", {"007": "0x10"})
    assert spec.stubs == {"tool": (Stub(stdout="8.0", exit=1),)}
    assert spec.script[0].input == {"at": "12:30", "n": 2, "share": 1.5}


def test_a_released_case_has_the_same_settings_to_digest(case):
    written = {"env": {"N": 3, "CI": True}, "stubs": {"gh": {"stdout": "x"}}, "replies": [{"deny": "No"}]}
    spec = case(msgspec.json.encode(written).decode())
    assert msgspec.json.decode(msgspec.json.encode(spec)) == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timeout: .inf", "`timeout`"),
        ("timeout: .nan", "`timeout`"),
        ("timeout: 1.0e+300", "`timeout`"),
        ("setup: [{commit: false}]", "`commit`"),
        ("stubs: {a: [{when: '('}]}", "no regular expression"),
        ("network: ['https://example.com']", "is not a host"),
        ("network: ['*']", "is not a host"),
        ("web: {example.com: {}}", "must start with https://"),
        ("setup: [{network: [example.com]}]", "is for its `run`"),
    ],
)
def test_bad_values_are_refused_with_their_line(case, text, message):
    with pytest.raises(HarnessError, match=f"case.yaml:1: .*{message}"):
        case(text)


def test_a_case_is_laid_over_its_fixture(case, tmp_path):
    (folder := tmp_path / "fixtures-repos/app").mkdir(parents=True)
    (folder / "fixture.yaml").write_text(
        "setup: [{tag: v1}]\nhide: [a]\nstubs: {b: {}, c: {}}\nenv: {A: x, B: x}\nreplies: [Go]\nnetwork: [one.test]\n"
        "web: {'https://x.test/*': {}}"
    )
    fixture = load_fixture(tmp_path, folder)
    spec = case("hide: [b]\nstubs: {a: {}}\nenv: {B: y}\nnetwork: [two.test]\nweb: {'https://x.test/a': {}}")
    spec = spec.over(fixture.surroundings)
    assert [(step.copy, step.tag) for step in fixture.steps] == [(".", None), (None, "v1")]
    assert (spec.hide, set(spec.stubs), spec.env, spec.replies) == (("b",), {"a", "c"}, {"A": "x", "B": "y"}, ("Go",))
    assert (spec.network, list(spec.web)) == (("one.test", "two.test"), ["https://x.test/a", "https://x.test/*"])
    assert spec.over(fixture.surroundings) == spec
