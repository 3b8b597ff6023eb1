"""Tells which calls of a program act on the outside world."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise, takewhile

from harness.shell.argv import SAME_PROGRAM, base_name, layers, only_asks, own_words, readings, starts_with

_CURL_SWITCHES = "-[sSfLkvigN#46]*"
_SENDING = {
    "curl": rf"{_CURL_SWITCHES}[dFT].*|--(data(-\w+)?|form(-string)?|json|upload-file)(=.*)?",
    "wget": r"--(post|body)-(data|file)(=.*)?",
}
_FORGE_SENDING = r"-[fF].*|--(field|raw-field|input)(=.*)?"
_METHOD = re.compile(rf"\0(?:{_CURL_SWITCHES}X|--request|--method)[\0=]?(\w+)")
_WITH_VALUE = re.compile(
    rf"{_CURL_SWITCHES}[XHdFToOwuAbcemD]|--(data[\w-]*|form[\w-]*|json|upload-file|header|request|method|output[\w-]*"
    r"|write-out|user[\w-]*|cookie[\w-]*|referer|(max-time|[\w-]*timeout|retry(-delay)?)|(post|body)-\w+|cacert)"
)
_LOOPBACK = re.compile(r"(\w+://)?([^/@]*@)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:[^/@]*)?([/?].*)?", re.DOTALL)
_GOES_ELSEWHERE = ("--unix-socket", "--connect-to", "--resolve", "--proxy", "-x")
_STRING_OR_COMMENT = re.compile(r'""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*', re.DOTALL)


def sends(program: str, argv: Sequence[str]) -> bool:
    sending = re.compile(_SENDING.get(program, _FORGE_SENDING), re.DOTALL)
    if stays_local(program, argv):
        return False
    is_graphql = any(re.search(r"(^|/)graphql$", word) and not sending.fullmatch(flag) for flag, word in pairwise(argv))
    if is_graphql and (query := _query(argv)) is not None:
        return _is_mutation(query)
    if method := _METHOD.search("\0".join(argv)):
        return method[1].upper() not in ("GET", "HEAD", "OPTIONS")
    as_a_query = any(re.fullmatch(rf"{_CURL_SWITCHES}G[a-zA-Z]*|--get", word) for word in argv)
    return not as_a_query and any(map(sending.fullmatch, argv[1:]))


def stays_local(program: str, argv: Sequence[str]) -> bool:
    """Whether it is a call of curl or wget for nothing but the run's own loopback."""
    operands = [word for previous, word in pairwise(argv) if word[:1] != "-" and not _WITH_VALUE.fullmatch(previous)]
    places = [word for word in operands if not re.fullmatch(r"\d{1,5}", word)]  # the value of another option
    is_local = bool(places) and all(map(_LOOPBACK.fullmatch, places))
    return is_local and program in _SENDING and set(_GOES_ELSEWHERE).isdisjoint(argv)


def _query(argv: Sequence[str]) -> str | None:
    """None if it comes from a file, which could hold anything."""
    for word in argv:
        if field := re.match(r"(?:-[fF]|--(?:raw-)?field=)?query=(?!@)", word):
            return word[field.end() :]
        if body := re.search(r'"query"\s*:\s*"((?:[^"\\]|\\.)*)"', word):
            return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nrt" else escape[1], body[1])
    return None


def _is_mutation(query: str) -> bool:
    """The word names an operation only outside every bracket and string."""
    depth, previous = 0, "}"
    for token in re.findall(r"[{}()]|\w+", _STRING_OR_COMMENT.sub("", query)):
        if token == "mutation" and not depth and previous == "}":
            return True
        depth, previous = depth + (token in "{(") - (token in "})"), token
    return False


_FORGE = (
    "* create", "* edit", "* update", "* close", "* reopen", "* delete*", "* comment", "* note", "* merge",
    "* review", "* approve", "* ready", "* lock", "* unlock", "* pin", "* unpin", "* transfer", "* develop",
    "* upload", "* fork", "* rename", "* archive", "* unarchive", "* sync", "* add", "* remove", "* revert",
    "* update-branch", "* run", "* rerun", "* retry", "* cancel", "* enable", "* disable", "* item-add",
    "* item-create", "* item-edit", "* item-delete", "* item-archive", "* field-create", "* field-delete",
    "* new", "project copy", "project link", "secret set", "variable set", "label clone",
    "repo deploy-key add", "repo deploy-key delete",
)  # fmt: skip
_NPM = (
    "publish", "unpublish", "deprecate", "dist-tag add", "dist-tag rm", "owner add", "owner rm", "access set",
    "access grant", "access revoke", "token create", "token revoke", "npm publish",
)  # fmt: skip
_COMPOSE = ("up", "down", "run", "exec", "create", "start", "stop", "restart", "kill", "pause", "unpause", "rm", "push")
_CONTAINERS = (
    *(f"{group}{verb}" for group in ("", "container ", "compose ", "pod ") for verb in _COMPOSE),
    *(f"{group} {verb}" for group in ("image", "volume", "network", "service") for verb in ("create", "rm", "remove")),
    *("rmi", "* prune", "image push", "manifest push", "stack deploy", "stack rm", "service update", "login"),
)
_TERRAFORM = ("apply", "destroy", "import", "taint", "state rm", "state mv", "state push", "force-unlock")
_FLY = ("deploy", "launch", "destroy", "secrets set")
_TO_A_HOST = tuple(f"{'* ' * sources}*:*" for sources in range(1, 10))
_CHANGES = ("create*", "delete*", "update*", "deploy")

ACTING_VERBS: dict[str, tuple[str, ...]] = {
    "aws": (
        *(f"* {verb}" for verb in (*_CHANGES, "put-*", "run-*", "terminate-*", "start-*", "stop-*", "modify-*")),
        *("* send-*", "* publish", "* invoke", "s3 rm", "s3 mv", "s3 mb", "s3 rb", "s3 cp * s3:*", "s3 sync * s3:*"),
    ),
    "az": tuple(f"{'* ' * groups}{verb}" for groups in (1, 2, 3) for verb in _CHANGES),
    "bun": ("publish",),
    "cargo": ("publish", "yank"),
    "cdk": ("deploy", "destroy", "bootstrap"),
    "curl": (),
    "docker": _CONTAINERS,
    "docker-compose": _COMPOSE,
    "firebase": ("deploy",),
    "flit": ("publish",),
    "fly": _FLY,
    "flyctl": _FLY,
    "gcloud": tuple(f"{'* ' * groups}{verb}" for groups in (1, 2, 3) for verb in _CHANGES),
    "gem": ("push", "yank"),
    "gh": _FORGE,
    "glab": _FORGE,
    "gradle": ("publish", "*:publish", "publish*Repository", "publishToSonatype", "publishPlugins"),
    "hatch": ("publish",),
    "helm": ("install", "upgrade", "uninstall", "delete", "rollback", "push"),
    "kubectl": (
        *("apply", "create", "delete", "edit", "patch", "replace", "scale", "set", "run", "exec", "expose"),
        *("drain", "cordon", "label", "annotate", "taint", "rollout restart", "rollout undo"),
        *("uncordon", "autoscale", "rollout pause", "rollout resume", "cp * *:*"),
    ),
    "mail": ("*",),
    "mvn": ("deploy", "deploy:*", "site-deploy", "release:prepare", "release:perform"),
    "netlify": ("deploy",),
    "npm": _NPM,
    "pdm": ("publish",),
    "pnpm": _NPM,
    "podman": _CONTAINERS,
    "poetry": ("publish",),
    "pulumi": ("up", "destroy"),
    "rsync": _TO_A_HOST,
    "scp": _TO_A_HOST,
    "sendmail": ("*",),
    "ssh": ("*",),
    "terraform": _TERRAFORM,
    "tofu": _TERRAFORM,
    "twine": ("upload", "register"),
    "uv": ("publish",),
    "vercel": ("env add", "env rm", "alias set", "alias rm", "domains add", "domains rm", "dns add", "dns rm"),
    "wget": (),
    "wrangler": ("deploy", "publish", "delete", "* deploy", "* put", "* delete"),
    "yarn": _NPM,
}
OPENERS = ("open", "xdg-open")
"""These show the user a file or a page. In a run they succeed, and show nothing."""
_REHEARSAL = re.compile(r"--dry-run(=(true|client|server))?|--dryrun")
_LOOKING = frozenset({"describe", "get", "list", "ls", "show", "help", "config", "configure", "search"})
_VERCEL_VERBS = (
    "alias api bisect blob build cache certs curl dev dns domains env git help init inspect install integration link "
    "list login logout logs ls open project projects pull secrets switch target teams telemetry whoami"
)


class Programs:
    def __init__(self, extra: Mapping[str, Sequence[str]]) -> None:
        self._extra = extra
        self._known: dict[tuple[str, ...], bool] = {}
        self.verbs = {name: (*ACTING_VERBS.get(name, ()), *extra.get(name, ())) for name in (*ACTING_VERBS, *extra)}

    def acts(self, argv: Sequence[str]) -> bool:
        """Whether the program, or one that it is a runner for, is told to change the outside world."""
        if (key := tuple(argv)) not in self._known:  # runs repeat the same few commands
            self._known[key] = any(map(self._acts, layers(argv)))
        return self._known[key]

    def _acts(self, argv: Sequence[str]) -> bool:
        program = base_name(argv[0])
        program = program if program in self.verbs else SAME_PROGRAM.get(program, program)
        if program not in self.verbs or only_asks(argv) or any(map(_REHEARSAL.fullmatch, own_words(argv))):
            return False
        last = next((v for v in reversed(self._extra.get(program, ())) if _has_verb(argv, [v.removeprefix("!")])), "!")
        if not last.startswith("!"):
            return True
        by_its_own_rule = _by_its_own_rule(program, argv)
        return _has_verb(argv, ACTING_VERBS.get(program, ())) if by_its_own_rule is None else by_its_own_rule


def _has_verb(argv: Sequence[str], verbs: Sequence[str]) -> bool:
    found = list(readings(argv))
    # A verb's last word is mostly plain, and then the command must have it.
    likely = (parts for last, parts in _split(tuple(verbs)) if not last or last in argv)
    return any(
        starts_with(words, parts)
        for parts in likely
        for words in ([argv[1:]] if parts[:1] and parts[0][0] == "-" else found)
    )


@cache
def _split(verbs: tuple[str, ...]) -> list[tuple[str, list[str]]]:
    """Gives each verb's last word, if that is plain, and all its words."""
    return [
        (parts[-1] if parts and re.fullmatch(r"[\w-]+", parts[-1]) else "", parts) for parts in map(str.split, verbs)
    ]


def _by_its_own_rule(program: str, argv: Sequence[str]) -> bool | None:
    """None where the program's verbs settle it."""
    words = next(readings(argv), [])
    match program, words:
        case ("curl" | "wget", _) | ("gh" | "glab", ["api", *_]):
            return sends(program, argv)
        case "gh" | "glab", ["search" | "alias" | "extension" | "config", *_]:
            return False
        case "aws" | "az" | "gcloud", _ if _LOOKING & set(takewhile(_is_no_change, words)):
            return False
        case "docker" | "podman", _ if "--push" in argv:
            return True
        case ("kubectl", ["apply", "view-last-applied", *_]) | ("aws", ["logs", "start-query", *_]):
            return False
        case "cargo", _ if "-n" in argv:
            return False
        case "rsync", _ if any(re.fullmatch(r"-[a-zA-Z]*n[a-zA-Z]*|--list-only", word) for word in argv):
            return False
        case "ssh", _:
            # It prints its configuration, or tries a key on a forge, which gives no shell.
            looks = {"-G", "-Q"} & set(own_words(argv)) or re.fullmatch(r"git@[\w.-]+", argv[-1])
            return False if looks else None
        case "vercel", _ if set(_VERCEL_VERBS.split()).isdisjoint(argv):
            return True  # with no verb, it deploys
    return None


def _is_no_change(word: str) -> bool:
    return not word.startswith(("create", "delete", "update", "deploy", "rm", "cp", "sync"))
