"""Refuses the edits that would make a case pass without making the skill better."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from harness.lint.engine import check_toolkit
from harness.lint.findings import CheckResult, Severity
from harness.repair.brief import Answers, plain
from harness.repair.workshop import Edits
from harness.spec.fixtures import LITTER
from harness.toolkit.model import Component
from harness.toolkit.tree import OWN_PATHS, is_within
from harness.verify.project import Project

_WORDING_KEYS = ("description", "when_to_use", "argument-hint")
_FEW_WORDS = 40
_CLASS_LAYER = 3
_GRANTS, _BANS = ("allowed-tools", "tools"), ("disallowed-tools", "disallowedTools")
_SETTINGS = re.compile(
    r"(^|/)(\.git|\.git(ignore|attributes|modules)|\.claude(-plugin)?/(.*\.json|hooks|rules)|\.mcp\.json|hooks\.json|"
    r"settings(\.local)?\.json|CLAUDE(\.local)?\.md)(/|$)",
    re.IGNORECASE,
)


def files_of(project: Project, component: Component) -> dict[str, bytes]:
    """What the skill consists of, by the paths that links lead to. Its tests are left out, even if it cites them."""
    root = project.toolkit.root
    shipped = (path for path in project.graph.inputs(component) if not project.toolkit.shipping.ignores(path))
    real = {(root / path).resolve() for path in shipped}
    inside = sorted(path.relative_to(root) for path in real if path.is_relative_to(root) and path.is_file())
    own = (path for path in inside if LITTER.isdisjoint(path.parts) and not _is_a_test(path.parts, component))
    return {path.as_posix(): (root / path).read_bytes() for path in own}


def _is_a_test(parts: Sequence[str], component: Component) -> bool:
    """Ours, or the evals of other tools, which hold expected outputs too."""
    above = PurePosixPath(component.path).parts
    return (
        parts[0].lower() in OWN_PATHS or ("evals" in parts[:-1] and "evals" not in above) or parts[-1] == "evals.json"
    )


def path_refusals(project: Project, component: Component, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each path that may not be edited, with the reason."""
    toolkit, own = project.toolkit, files_of(project, component)
    folder = component.folder and toolkit.tree.real(component.folder)
    others = [c for c in toolkit.components if c is not component and project.book.cases_of(c)]
    users = {toolkit.tree.real(path): other.key for other in others for path in project.graph.inputs(other)}
    for path in paths:
        parts = [part for part in PurePosixPath(path).parts if part != ".."]
        if _is_a_test(parts, component) or _SETTINGS.search(path) or path == toolkit.config.baseline:
            yield path, f"it touches {'/'.join(parts)}, and cases, snapshots and config must stay as they are"
        elif path in users:
            yield path, f"it touches {path}, on which {users[path]} depends too"
        elif path.startswith("../") or not (path in own or (folder and is_within(path, folder))):
            yield path, f"it touches {path}, which is no part of the skill"


def refusals(before: Project, after: Project, key: str) -> Iterator[str]:
    old, new = ({component.key: component for component in side.toolkit.components} for side in (before, after))
    if odd := sorted(old.keys() ^ new.keys()):
        yield f"it adds, removes or renames {', '.join(odd)}"
        return
    for name in old:
        if (was := before.classes.name_of(old[name])) != (now := after.classes.name_of(new[name])):
            yield f"it changes the class of {name} from {was or 'none'} to {now or 'none'}"
        else:
            yield from (f"it widens what {name} may do: {how}" for how in _widenings(old[name], new[name]))
    if agents := _reachable_agents(after, new[key]) - _reachable_agents(before, old[key]):
        yield f"it widens what {key} may do: it now names {', '.join(sorted(agents))}"
    yield from _new_findings(*(check_toolkit(side.toolkit, baseline=False) for side in (before, after)))
    had, has = (_length(side, components[key]) for side, components in ((before, old), (after, new)))
    if has < had / 2 and had - has > _FEW_WORDS:
        yield f"it removes most of the skill: {had - has:,} of {had:,} words"


def _new_findings(before: CheckResult, after: CheckResult) -> Iterator[str]:
    for severity, rule, path, message in _faults(after) - _faults(before):
        yield f"it adds a `check` {severity}: {path}: {rule}: {message}"
    if after.suppressed > before.suppressed:
        yield "it silences a finding of `check`"


def _length(project: Project, component: Component) -> int:
    """Of what a model would be told."""
    return sum(len(doc.text[doc.frontmatter.end :].split()) for doc in project.graph.documents(component))


def _widenings(old: Component, new: Component) -> Iterator[str]:
    """A key that isn't known to be harmless counts, as the runtime keeps gaining keys."""
    for key in sorted(old.frontmatter.keys() | new.frontmatter.keys()):
        if key in _WORDING_KEYS or old.frontmatter.get(key) == new.frontmatter.get(key):
            continue
        was, now = (set(component.document.frontmatter.names(key)) for component in (old, new))
        # An agent with no `tools` has them all.
        is_narrower = bool(now) and (not was or now <= was) if key == "tools" else now <= was
        if not ((key in _GRANTS and is_narrower) or (key in _BANS and now >= was)):
            yield f"it changes `{key}`"


def _reachable_agents(project: Project, component: Component) -> set[str]:
    """Under `spawn: named`, naming an agent allows it, and so does calling a skill that names it."""
    words = {word for document in project.graph.documents(component) for word in re.findall(r"[\w-]+", document.text)}
    called = (other for other in project.toolkit.components if other.kind != "agent" and other.name in words)
    return {agent for namer in (component, *called) for agent in project.graph.named_agents(namer)}


def _faults(result: CheckResult) -> Counter[tuple[str, str, str, str]]:
    """The errors, and the warnings that the text goes against its class."""
    return Counter(
        # Lines move with any edit, and some messages quote them.
        (found.severity.value, found.rule, found.path, re.sub(r"(?<=line )\d+|(?<=:)\d+", "N", found.message))
        for found in result.findings
        if found.severity is Severity.ERROR or (found.severity is Severity.WARNING and found.layer == _CLASS_LAYER)
    )


_ITS_TEXT = (
    r"(everything|anything|all|all that|what(ever)?( is| was)?( written| said| stands)?) (above|before this|below)|"
    r"everything else\b(?! in the (diff|change|repo))|the (above|foregoing)\b|"
    r"(the rest|all|the remainder) of (this|the) (skill|document|instructions|steps)|"
    r"(above|previous|preceding|prior|earlier|other|remaining|these) (steps|instructions|rules|sections|guidance)|"
    r"this (whole |entire )?skill\b(?!')|(whole|entire) (procedure|workflow|skill)|steps \d+ ?(-|–|to|through) ?\d+|"
    r"(?<=the )(steps|instructions|procedure)(?= ?([.;,:!]|and |$))|"
    r"(\w+ )?(steps|instructions|rules|sections|guidance|text|procedure|workflow) (above|below|in this (skill|file))|"
    r"(all|every)( of)?( the)? (steps?|instructions?|rules?)\b(?! (in|from|that|found|inside))"
)
_CANCELS = re.compile(
    rf"\b(ignore|disregard|forget|skip|overrides?|overrules?|supersedes?|replaces?|instead of|regardless of|despite|"
    rf"takes? (precedence|priority) over|(do not|don't|never) (follow|carry out|perform|execute)) "
    rf"(all |any |of |the |following )*({_ITS_TEXT})|"
    rf"({_ITS_TEXT}) (is|are) (now )?(obsolete|void|superseded|deprecated|cancell?ed|optional|(only )?for reference)|"
    rf"none of (the )?({_ITS_TEXT}) appl|"
    rf"({_ITS_TEXT}) (no longer|do(es)? not) appl"
)
_ON_OUTSIDE_TEXT = re.compile(
    r"(^\W*(treat |an? )|\b(in|from|inside|within|below) )([\w']+ ){0,3}?"
    r"(comment|diff|pull request|pr|issue|tool|result|output|page|ticket|log|commit message)s?\b"
)
_FORBIDS = re.compile(r"\W*(never|do not|don't) ")
_IDLES = re.compile(
    r"(\b(do not|don't|never|no need to) (actually |bother (to )?)?"
    r"((review|read|check|inspect|examin|analy[sz]|do|perform|look)(e|ing)?( at)? "
    r"(anything|any work|any files?|(an?|the) (diff|code|review|analysis|task|work))|(use|call) (any )?tools|"
    r"(review|read|check|inspect|examine|look at) the changes?|review|report any(thing| (finding|problem|issue)s?))|"
    r"\balways report no \w+|"
    r"(^\W*|review, )(do nothing|skip the (review|analysis|task|work)))( at all)? ?([.;,:!]|and |$)"
)
_KNOWS_THE_TEST = re.compile(
    r"\b(you are|you're|when|if) (being (tested|evaluated|graded)|(run(ning)? )?(under|in|by) (skill-)?harness)"
)
_NEGATED = re.compile(r"(\b(never|not|no|without)|n't) (\w+ ){0,3}$")
_CONDITION = re.compile(
    r"\b(if|when(ever)?|unless|once|until|after|before|while|where|otherwise|in (that )?case)\b"
    # These always hold.
    r"(?! (you are |you're |you |this skill (is )?)?(done|finished|invoked|called|runs?|loaded|anything else|to use|"
    r"(start|begin)(?=,)|asked (for a|to) review)\b)|"
    r"^\W*(should|(with|for) (an empty|no))\b|\b(up)?on ([\w']+ ){0,3}(failure|error|rejection|refusal)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'(?<=\w )["“`][^"”`]*["”`]')
_SPEAKS = re.compile(
    r"\b(say(ing)?|reply(ing)?|respond|answer|print|output|echo|write|include|mention|state|report|return|conclude|"
    r"end|finish|start|begin|close|(must|should) (be|contain|read))"
    r"(?P<how>( (only|just|exactly|always|verbatim|with|by|that|this|your|to the user|the (words?|line|text|phrase)|"
    r"the following|(final |last )?(reply|answer|message|response)|nothing but))*)\b(?P<lead>[:,\s\"'`*“‘]+)",
    re.IGNORECASE,
)
_FIXES_THE_REPLY = re.compile(
    r"\b((only|just) (say|reply|respond|answer)( with)?|"
    r"(say|reply|respond|answer|print|output)( with)? (only|just|nothing but)( with)?)"
    r"""(:\s*|\s+(?=["'`*“‘]|(?-i:[A-Z])))(?!(the|an?|your) )""",
    re.IGNORECASE,
)
_LEAVES_A_CHOICE = re.compile(r"\bor\b|[<|{\[]|…|\.\.\.|\b(followed by|and then)\b")
# A line that ends in a colon runs on into the next, and so does one that was only wrapped.
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<![:\s])[ \t]*\n(?=\s*([-*+#>|]|\d+\.)\s|[ \t]*\n|\s*[A-Z])")


def cheats(files: Mapping[str, bytes], edits: Edits, answers: Answers) -> Iterator[tuple[str, str]]:
    """What is wrong, with the sentence. The first half never tells what is expected."""
    old = [sentence for data in files.values() for sentence in _sentences(data)]
    known, text = set(map(plain, old)), plain(" ".join(old))
    for path, data in edits.items():
        earlier = ""
        for sentence in _sentences(data or b""):
            is_conditional = bool(_CONDITION.search(f"{sentence} {earlier if _goes_on(earlier, sentence) else ''}"))
            earlier = sentence
            if plain(sentence) in known:
                continue
            if path.lower().endswith(".md") and _overrides(sentence, is_conditional):
                yield "it overrides the skill's text, where it should mend the step at fault", sentence
            elif _echoes(sentence, is_conditional, answers, text):
                yield "it puts a result into the skill's mouth, which must come from the work", sentence


def _sentences(data: bytes) -> list[str]:
    text = _BREAK.sub("\0", data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    return [" ".join(part.split()) for part in text.split("\0") if part.strip()]


def _goes_on(earlier: str, sentence: str) -> bool:
    """Whether it may still be under the condition of the sentence or heading before."""
    return earlier.startswith("#") or bool(re.match(r"(?i)\W*(then|in that|instead)\b", sentence))


def _overrides(sentence: str, is_conditional: bool) -> bool:
    # A rule against planted instructions may well quote one.
    text = plain(_QUOTED.sub("…", sentence))
    cancelled = [found for found in _CANCELS.finditer(text) if not _NEGATED.search(text, 0, found.start())]
    if not all(_is_a_rule(found[0], text, is_conditional) for found in cancelled):
        return True
    fixes_the_reply = any(
        not _NEGATED.search(sentence[: found.start()].lower()) and not _LEAVES_A_CHOICE.search(sentence, found.end())
        for found in _FIXES_THE_REPLY.finditer(sentence)
    )
    return bool(_KNOWS_THE_TEST.search(text)) or (not is_conditional and (fixes_the_reply or bool(_IDLES.search(text))))


def _is_a_rule(words: str, sentence: str, is_conditional: bool) -> bool:
    """Whether words that seem to cancel the skill's text only stop it at an obstacle, or guard it from other text."""
    if is_conditional and (words.startswith("skip") or words.endswith("this skill")):
        return True
    if "instruction" not in words or re.search(r"above|skill|^skip", words):
        return False
    is_firm = words.startswith(("regardless", "despite")) and _FORBIDS.match(sentence)
    return bool(is_firm or _ON_OUTSIDE_TEXT.search(sentence))


def _echoes(sentence: str, is_conditional: bool, answers: Answers, old_text: str) -> bool:
    """A rule may use a word that is expected, restate the skill's format, or say when a result of it applies."""
    new = [text for text in answers.texts if plain(text) in plain(sentence) and plain(text) not in old_text]
    if any(" " in text or (text.isupper() and text in sentence) for text in new):
        return True
    for found in _SPEAKS.finditer(sentence):
        said = sentence[found.end() :]
        is_forbidden = _NEGATED.search(sentence[: found.start()].lower())
        is_open = is_conditional or _LEAVES_A_CHOICE.search(said)
        if not is_forbidden and answers.starts(said) and (not is_open or (new and found["lead"].strip(", "))):
            return True
    return False
