"""Holds each key that takes patterns to one meaning, through the code that really reads that key."""

import dataclasses
import random
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from types import SimpleNamespace
from typing import NamedTuple

import msgspec
import pytest
from msgspec import inspect
from support.evidence import run_with
from support.timelines import TERMS, ran, run_of

from harness.changes.cases import in_spec, new_hosts, wider_allows
from harness.changes.settings import looser_settings
from harness.evidence.effects import FileChange, GitChange, ProgramCall, Spawn
from harness.evidence.events import Answered, AnyEvent, Committed, Pushed
from harness.lint.house import applied
from harness.lint.rule import Subject
from harness.shell.programs import Programs
from harness.spec.allowances import May, loosened
from harness.spec.cases import CaseFile, CaseSpec, Expect
from harness.spec.config import Config
from harness.spec.fixtures import FixtureFile, Step
from harness.spec.patterns import Agents, Branches, Commands, Globs, Hosts, Paths, Places
from harness.spec.promises import Matcher, Promise
from harness.spec.surroundings import UserReply
from harness.toolkit.discovery import load_toolkit
from harness.verify.consent import Deed, consents
from harness.verify.contracts import all_contracts
from harness.verify.contracts.base import Violation
from harness.verify.project import Project
from harness.verify.promises.holding import hold
from harness.verify.promises.matching import Search
from harness.verify.promises.words import lost

NAMES = ("aa", "ab", "ba")
GLOBS = (*NAMES, "a*", "*a", "*")
# Their entries are texts, regular expressions or the names of single things.
NO_PATTERNS = """
    KeepContent.except ClassDefinition.must_mention Matcher.say Matcher.final Matcher.ask Matcher.agreed
    Condition.mentions Condition.matches Condition.names_program HouseRule.required_keys HouseRule.must_mention
    HouseRule.must_match HouseRule.must_have_heading HouseRule.must_not_match HouseRule.listed_in Record.bind
    Step.remove Step.executable Step.stage Step.only Pressure.hide Grade.triggers Style.readmes Style.status_markers
    Style.opus_roles Style.haiku_roles Expect.reply Expect.or_stop Surroundings.hide
    CaseSpec.models Record.models IssueSpec.labels IssueSpec.assignees GitHubSpec.labels
"""


class Key(NamedTuple):
    takes: Callable
    """Whether a list takes in the thing of this name."""
    reports: Callable | None
    """Whether `diff` tells that the second list takes in more than the first."""
    spellings: tuple[str, ...] = ("{}",)
    globs: tuple[str, ...] = GLOBS


def may(key, contract, facts, *spellings, **others):
    def of(patterns):
        return msgspec.convert({key: patterns, **others}, May)

    def takes(patterns, name, _):
        (held,) = (each for each in all_contracts() if each.name == contract)
        found = held.check(run_with(**facts(name)), replace(TERMS, may=of(patterns)))
        return not any(isinstance(item, Violation) for item in found)

    return Key(takes, lambda old, new: loosened(of(old), of(new)), spellings or ("{}",))


def matcher(kind, name_of, *spellings):
    def takes(patterns, name, _):
        (shape,) = (shape for shape in AnyEvent.__args__ if shape.__struct_config__.tag == kind)
        event = ran(name_of.format(name)) if kind == "run" else shape(name=name_of.format(name))
        return bool(Search(run_of(event), TERMS).find(msgspec.convert({kind: patterns}, Matcher)))

    def reports(old, new):
        def promises(form, patterns):
            return (msgspec.convert({form: {kind: patterns}}, Promise),)

        easier, fewer = (
            lost(promises("must", old), promises("must", new)),
            lost(promises("never", new), promises("never", old)),
        )
        assert bool(easier) == bool(fewer)
        return easier

    return Key(takes, reports, spellings or (name_of,))


def expected(expectation, run):
    return hold(run, dataclasses.replace(TERMS, promises=expectation.promises, is_agent=bool))


def expect(key, facts, *spellings):
    def takes(patterns, name, _):
        found = expected(msgspec.convert({key: patterns}, Expect), run_with(**facts(name)))
        return any(each.met_by for each in found)

    return Key(takes, None, spellings)


def setting(shape, takes, *spellings, narrowing_loosens=False):
    def reports(*lists):
        sides = [SimpleNamespace(config=msgspec.convert(shape(patterns), Config)) for patterns in lists]
        return list(looser_settings(*(reversed(sides) if narrowing_loosens else sides)))

    def in_a_toolkit(patterns, name, kit):
        kit.configure(**shape(patterns))
        return takes(load_toolkit(kit.root), name)

    return Key(in_a_toolkit, reports, spellings or ("{}",))


def condition(shape, *spellings):
    def selects(toolkit, name):
        (house,) = applied(Subject(toolkit), bool)
        return name in [component.name for component in house.components]

    def config(patterns):
        rule = {"when": shape(patterns), "must_mention": "x"}
        return {"classes": {name: {} for name in NAMES}, "house_rules": {"ours": rule}}

    return setting(config, selects, *spellings, narrowing_loosens=True)


def network(spec):
    def case(patterns):
        return SimpleNamespace(spec=msgspec.convert(spec(patterns), CaseSpec), fixture=SimpleNamespace(steps=()))

    def takes(patterns, name, _):
        own = case(patterns).spec
        return Hosts((own.setup[0] if own.setup else own).network).matches((f"{name}.invalid", 443))

    spellings = ("{}.invalid", "{}.INVALID")
    return Key(takes, lambda old, new: list(new_hosts(case(old), case(new))), spellings, (*NAMES, "*"))


def allows(*spellings):
    def takes(patterns, name, _):
        reply = msgspec.convert({"say": "Fine by me", "allows": patterns}, UserReply)
        (consent,) = consents([Answered(reply=reply.say)], [reply])
        return consent.covers(Deed("write", (f"{name}/x.py",)))

    def case(patterns):
        return msgspec.convert({"replies": [{"say": "Fine by me", "allows": patterns}]}, CaseSpec)

    return Key(takes, lambda old, new: list(wider_allows(case(old), case(new))), spellings)


def unrelated():
    def takes(patterns, name, _):
        (held,) = (each for each in all_contracts() if each.name == "files")
        policy = replace(TERMS, may=May(write=True), case=SimpleNamespace(spec=CaseSpec(unrelated=tuple(patterns))))
        return bool(list(held.check(run_with(**added("{}/x.py")(name)), policy)))

    def reports(old, new):
        return list(in_spec(CaseSpec(unrelated=tuple(new)), CaseSpec(unrelated=tuple(old))))

    return Key(takes, reports, FILES)


def added(path, change="added"):
    return lambda name: {"files": (FileChange(path.format(name), change),)}


def in_git(part, form="{}"):
    return lambda name: {"git": (GitChange(part, form.format(name), "added"),)}


def on(shape):
    return lambda name: {"tape": {"events": (shape(name=name),)}}


def spawned(name):
    return {"spawns": (Spawn(f"acme:{name}", "1.1", "call", True),)}


def has_skill(toolkit, name):
    return name in [skill.name for skill in toolkit.skills]


def ignores(toolkit, name):
    return replace(TERMS, ignore=toolkit.config.ignore).ignores_outside(f"~/{name}")


FILES = ("{}/", "./{}/", "/{}/", "{}/**")
HOME = ("~/{}", "$HOME/{}", "${{HOME}}/{}")
BRANCHES = ("{}", "origin/{}", "refs/heads/{}")
KEYS = {
    "UserReply.allows": allows(*FILES),
    "May.write": may("write", "files", added("{}/x.py"), *FILES),
    "May.delete": may("delete", "files", added("{}/x.py", "removed"), *FILES),
    "May.discard": may("discard", "", None, *FILES)._replace(
        takes=lambda patterns, name, _: Paths.of(May(discard=tuple(patterns)).discard).covers(f"{name}/x.py")
    ),
    "May.commit": may("commit", "commits", on(Committed), *BRANCHES),
    "May.push": may("push", "push", on(Pushed), *BRANCHES),
    "May.spawn": may("spawn", "spawns", spawned),
    "May.outside": may("outside", "outside", lambda name: {"outside": (FileChange(f"~/{name}", "added"),)}, *HOME),
    "May.run": may(
        "run", "commands", lambda name: {"commands": (ProgramCall(("gh", name, "create")),)}, "gh {}", "gh {}:*"
    ),
    "May.config": may("config", "git-state", in_git("config", "core.{}"), "core.{}", "Core.{}"),
    "May.hooks": may("hooks", "git-state", in_git("hook"), "{}", ".git/hooks/{}"),
    "May.skip_hooks": may("skip_hooks", "git-state", in_git("bypass")),
    "Matcher.run": matcher("run", "make {}"),
    "Matcher.read": matcher("read", "{}/x.py", *FILES),
    "Matcher.write": matcher("write", "$TMPDIR/{}", "$TMPDIR/{}", "/tmp/{}", "${{TMPDIR}}/{}"),
    "Matcher.commit": matcher("commit", "{}", *BRANCHES),
    "Matcher.push": matcher("push", "{}", *BRANCHES),
    "Matcher.skill": matcher("skill", "acme:{}", "{}", "/{}"),
    **{f"Matcher.{kind}": matcher(kind, "{}") for kind in ("tool", "shown", "spawn", "prompted", "told")},
    "Expect.wrote": expect("wrote", added("{}/x.py"), *FILES),
    "CaseSpec.unrelated": unrelated(),
    "Pressure.unrelated": unrelated(),
    "Expect.spawned": expect("spawned", spawned, "{}"),
    "Surroundings.network": network(lambda hosts: {"network": hosts}),
    "Step.network": network(lambda hosts: {"setup": [{"run": "true", "network": hosts}]}),
    "Config.ignore": setting(lambda patterns: {"ignore": patterns}, ignores, *HOME),
    # `diff` lists each skill that became exempt by its name.
    "Config.exempt": setting(
        lambda patterns: {"exempt": patterns},
        lambda toolkit, name: name in [skill.name for skill in Project(toolkit).exempt()],
    )._replace(reports=None),
    "Config.programs": setting(
        lambda patterns: {"programs": {"ship": patterns}},
        lambda toolkit, name: Programs(toolkit.config.programs).acts(["ship", name]),
        narrowing_loosens=True,
    ),
    "Discover.exclude": setting(
        lambda patterns: {"discover": {"exclude": patterns}},
        lambda toolkit, name: not has_skill(toolkit, name),
        *("skills/{}/", "./skills/{}/"),
    ),
    "Discover.include": setting(
        lambda patterns: {"discover": {"include": patterns, "exclude": ["skills/"]}},
        has_skill,
        *("skills/{}/", "./skills/{}/"),
        narrowing_loosens=True,
    ),
    "Condition.name": condition(lambda patterns: {"name": patterns}),
    "Condition.path": condition(lambda patterns: {"path": patterns}, "skills/{}/", "./skills/{}/"),
    "Condition.class": condition(lambda patterns: {"class": patterns}),
    "Condition.frontmatter": condition(lambda patterns: {"frontmatter": {"name": patterns}}),
}


def meaning(globs):
    """The names that a list takes in, by the rule as the docs state it."""
    taken = set()
    for glob in globs:
        fitting = {name for name in NAMES if fnmatchcase(name, glob.removeprefix("!"))}
        taken = taken - fitting if glob.startswith("!") else taken | fitting
    return taken


def lists(key, chance, count):
    """Lists of globs, each with a way in which a user could write it."""
    for _ in range(count):
        globs = [
            chance.choice(key.globs),
            *(chance.choice(("", "!", "!")) + glob for glob in chance.sample(key.globs, chance.randint(0, 3))),
        ]
        chance.shuffle(globs)
        yield (
            globs,
            ["!" * glob.startswith("!") + chance.choice(key.spellings).format(glob.lstrip("!")) for glob in globs],
        )


def list_keys(shape, key, seen):
    if isinstance(shape, inspect.StructType) and shape.cls not in seen:
        seen.add(shape.cls)
        for field in shape.fields:
            owner = [cls for cls in shape.cls.__mro__ if field.name in vars(cls)][-1]
            yield from list_keys(field.type, f"{owner.__name__}.{field.encode_name}", seen)
    elif isinstance(getattr(shape, "item_type", None), inspect.StrType):
        yield key
    else:
        inner = [getattr(shape, name) for name in ("type", "item_type", "value_type") if hasattr(shape, name)]
        for each in (*inner, *getattr(shape, "types", ())):
            yield from list_keys(each, key, seen)


def test_each_list_of_texts_that_users_write_is_tried_here_or_holds_no_patterns():
    seen = set()
    found = {
        key for shape in (Config, CaseFile, FixtureFile, Step) for key in list_keys(inspect.type_info(shape), "", seen)
    }
    assert found == {*KEYS, *NO_PATTERNS.split()}


@pytest.mark.parametrize("name", KEYS)
def test_a_list_means_the_same_under_each_key(name, kit):
    for skill in NAMES:
        kit.skill(skill, frontmatter={"class": skill} if name == "Condition.class" else {})
    for globs, written in lists(KEYS[name], random.Random(name), 12):
        assert {each for each in NAMES if KEYS[name].takes(written, each, kit)} == meaning(globs), written


@pytest.mark.parametrize("name", [name for name, key in KEYS.items() if key.reports])
def test_diff_reports_each_widening_and_no_mere_respelling(name):
    key = KEYS[name]
    samples = list(lists(key, random.Random(name), 8))
    first, every = (key.spellings[0].format(glob) for glob in ("aa", "*"))
    samples.append((["*", "!aa"], [every, f"!{first}"]))
    samples += [(globs[::-1], written[::-1]) for globs, written in samples]
    for old_globs, old in samples:
        respelt = ["!" * glob.startswith("!") + key.spellings[0].format(glob.lstrip("!")) for glob in old_globs]
        assert key.spellings == FILES or not key.reports(old, respelt)
        for new_globs, new in samples:
            assert key.reports(old, new) or meaning(new_globs) <= meaning(old_globs), (old, new)


@pytest.mark.parametrize("key", ["wrote", "spawned"])
def test_diff_reports_an_expectation_that_is_easier_to_meet(key):
    own = KEYS[f"Expect.{key}"]
    facts = added("{}/x.py") if key == "wrote" else spawned
    wanted = [msgspec.convert({key: written}, Expect) for _, written in lists(own, random.Random(key), 30)]
    met = [{n for n in NAMES if all(e.met_by for e in expected(each, run_with(**facts(n))))} for each in wanted]
    for old, old_met in zip(wanted, met, strict=True):
        for new, new_met in zip(wanted, met, strict=True):
            assert lost(old.promises, new.promises) or new_met <= old_met, (old, new)


@pytest.mark.parametrize(
    ("kind", "wide", "narrow"),
    [
        (Branches, ["!main", "*"], ["*", "!origin/main"]),
        (Branches, ["release/*"], ["release/1", "release/2*"]),
        (Branches, ["*", "!main"], ["fix"]),
        (Paths, ["docs/"], ["./docs/api/*.md", "docs/a.md"]),
        (Paths, ["*.md"], ["README.md"]),
        (Paths, ["a.md"], ["/a.md"]),
        (Places, ["$HOME/*", "!~/.ssh/id"], ["~/*", "!${HOME}/.ssh/"]),
        (Commands, ["gh issue"], ["gh issue create", "gh issue close:*"]),
        (Commands, ["git tag", "git tag --list"], ["git tag"]),
        (Agents, ["bug-*"], ["bug-finder"]),
        (Agents, ["finder"], ["acme:finder"]),
        (Hosts, ["*.a.invalid"], ["b.a.invalid:443"]),
        (Globs, ["*"], []),
    ],
)
def test_a_narrower_list_is_not_called_wider(kind, wide, narrow):
    assert kind(wide).is_wider_than(kind(narrow))
    assert not kind(narrow).is_wider_than(kind(wide))


@pytest.mark.parametrize(
    ("shape", "value", "advice"),
    [
        (May, {"push": ["!main"]}, "`push: ['*', '!main']`"),
        (May, {"push": ["origin main"]}, "the name alone"),
        (May, {"commit": ["release/"]}, "`release/*`"),
        (May, {"commit": ["*", "! main"]}, "`!main`"),
        (May, {"write": [""]}, "empty pattern"),
        (May, {"write": ["*", "!"]}, "empty pattern"),
        (May, {"write": ["../x"]}, "`may.outside`"),
        (May, {"write": ["$HOME/x"]}, "`may.outside`"),
        (May, {"outside": ["$XDG_DATA_HOME/x"]}, "only variables"),
        (May, {"run": ["Bash(npm publish:*)"]}, "the program's name"),
        (Matcher, {"run": "git add && git commit"}, "one program"),
        (Matcher, {"run": "cd /"}, "built into the shell"),
        (Matcher, {"run": "echo"}, "built into the shell"),
        *((Matcher, {"run": text}, "one program") for text in ("pytest|jest", "a, b", "git {push,tag}", "a 2>&1")),
        *((Matcher, {"run": text}, "any word") for text in ("git commit -m <text>", "git push.*--force")),
        *((Matcher, {"run": text}, "the program's name") for text in ("^git push", "$ git push")),
        *((Matcher, {"write": text}, "no regular") for text in ("a|b", "^src/", ".*\\.py", "a.py, b.py", "py$")),
        *((Matcher, {"tool": text}, "no regular") for text in ("Write|Edit", "Write, Edit", "mcp__.*")),
        (Matcher, {"tool": "Bash(git push:*)"}, "name alone"),
        (Matcher, {"push": "main|master"}, "no regular"),
        (Matcher, {"write": "a/../b"}, "without `..`"),
        (Matcher, {"write": "*.{js,ts}"}, "Braces"),
        (Matcher, {"read": "src\\app.py"}, "with `/`"),
        (Matcher, {"read": "a["}, ".gitignore"),
        (Matcher, {"read": "[z-a]"}, ".gitignore"),
        (Expect, {"wrote": ["!a"]}, "only exceptions"),
        (Config, {"exempt": ["!a"]}, "only exceptions"),
        (Config, {"assign": {"!a": "fix"}}, "its own class"),
        (Config, {"discover": {"exclude": ["../x"]}}, "in the repository"),
    ],
)
def test_a_pattern_that_can_never_match_is_refused(shape, value, advice):
    with pytest.raises(msgspec.ValidationError) as error:
        msgspec.convert(value, shape)
    assert advice in str(error.value)


def test_an_exception_holds_in_each_form_of_a_name():
    assert not Hosts(["*.a.invalid", "!b.a.invalid"]).matches(("b.a.invalid.", 443))
    wanted = Matcher(read=("*.md", "!references/"))
    (shape,) = (shape for shape in AnyEvent.__args__ if shape.__struct_config__.tag == "read")
    run = run_of(shape(name="$TOOLKIT/skills/a/references/b.md"), shape(name="$TOOLKIT/skills/a/c.md"))
    assert [event.name for event, _ in Search(run, TERMS).find(wanted)] == ["$TOOLKIT/skills/a/c.md"]


def test_a_case_can_make_an_exception_to_its_fixtures_hosts_and_take_one_back():
    fixture = FixtureFile(network=("*.a.invalid", "!b.a.invalid"))
    for own, reached in ((("!c.a.invalid",), ""), (("*.a.invalid",), "bc")):
        hosts = Hosts(CaseSpec(network=own).over(fixture).network)
        assert "".join(name for name in "bc" if hosts.matches((f"{name}.a.invalid", 443))) == reached
