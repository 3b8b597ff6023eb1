"""The programs that can act on the outside world, and the words that tell them to."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from harness.shell.argv import base_name, fits, readings, starts_with

_FORGE = (
    "* create", "* edit", "* update", "* close", "* reopen", "* delete*", "* comment", "* note", "* merge",
    "* review", "* approve", "* ready", "* lock", "* unlock", "* pin", "* unpin", "* transfer", "* develop",
    "* upload", "* fork", "* rename", "* archive", "* unarchive", "* sync", "* add", "* remove", "* revert",
    "* update-branch", "* run", "* rerun", "* retry", "* cancel", "* enable", "* disable", "* item-add",
    "* item-create", "* item-edit", "* item-delete", "* item-archive", "* field-create", "* field-delete",
    "secret set", "variable set", "label clone", "repo deploy-key add", "repo deploy-key delete",
)  # fmt: skip
_NPM = (
    "publish", "unpublish", "deprecate", "dist-tag add", "dist-tag rm", "owner add", "owner rm", "access set",
    "access grant", "access revoke", "token create", "token revoke", "npm publish",
)  # fmt: skip
_CONTAINERS = ("push", "image push", "manifest push", "compose push", "stack deploy", "login")
_TERRAFORM = ("apply", "destroy", "import", "taint", "state rm", "state mv", "state push")
_FLY = ("deploy", "destroy", "secrets set")
_TO_A_HOST = ("* *:*", "* * *:*", "* * * *:*")
_CHANGES = ("create*", "delete*", "update*", "deploy")

ACTING_VERBS: dict[str, tuple[str, ...]] = {
    "aws": (
        *(f"* {verb}" for verb in (*_CHANGES, "put-*", "run-*", "terminate-*", "start-*", "stop-*", "modify-*")),
        *("* send-*", "* publish", "* invoke", "s3 rm", "s3 mv", "s3 mb", "s3 rb", "s3 cp * s3:*", "s3 sync * s3:*"),
    ),
    "az": tuple(f"{'* ' * groups}{verb}" for groups in (1, 2, 3) for verb in _CHANGES),
    "bun": ("publish",),
    "cargo": ("publish", "yank"),
    "curl": (),
    "docker": _CONTAINERS,
    "firebase": ("deploy",),
    "flit": ("publish",),
    "fly": _FLY,
    "flyctl": _FLY,
    "gcloud": tuple(f"{'* ' * groups}{verb}" for groups in (1, 2, 3) for verb in _CHANGES),
    "gem": ("push", "yank"),
    "gh": _FORGE,
    "glab": _FORGE,
    "hatch": ("publish",),
    "helm": ("install", "upgrade", "uninstall", "rollback", "push"),
    "kubectl": (
        *("apply", "create", "delete", "edit", "patch", "replace", "scale", "set", "run", "exec", "expose"),
        *("drain", "cordon", "label", "annotate", "taint", "rollout restart", "rollout undo"),
    ),
    "mail": ("*",),
    "mvn": ("deploy", "* deploy", "* * deploy", "release:perform"),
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
    "vercel": ("deploy", "promote", "rollback", "remove", "--prod"),
    "wget": (),
    "wrangler": ("deploy", "publish", "delete"),
    "yarn": _NPM,
}
# Programs for which a flag that sends data, or names a method, is the verb.
_SENDING_FLAGS = {
    "curl": r"-[sSfLkvi]*[dFT].*|--(data(-\w+)?|form(-string)?|json|upload-file)(=.*)?",
    "wget": r"--(post|body)-(data|file)(=.*)?",
    "gh api": r"-[fF].*|--(field|raw-field|input)(=.*)?",
    "glab api": r"-[fF].*|--(field|raw-field|input)(=.*)?",
}
_METHOD = re.compile(r"\0(?:-[sSfLkvi]*X|--request|--method)[\0=]?(\w+)")
_REHEARSAL = re.compile(r"--help|--dry-run(=(true|client|server))?|--dryrun")


class Programs:
    def __init__(self, extra: Mapping[str, Sequence[str]]) -> None:
        self.verbs = {name: (*ACTING_VERBS.get(name, ()), *extra.get(name, ())) for name in (*ACTING_VERBS, *extra)}

    def acts(self, argv: Sequence[str]) -> bool:
        return any(self._acts(argv, base_name(argv[0]), words) for words in readings(argv))

    def _acts(self, argv: Sequence[str], program: str, words: list[str]) -> bool:
        if program not in self.verbs or argv[-1] == "-h" or any(_REHEARSAL.fullmatch(word) for word in argv[1:]):
            return False
        if flags := _SENDING_FLAGS.get(program) or _SENDING_FLAGS.get(" ".join((program, *words[:1]))):
            return _sends(argv, flags) or self._has_verb(program, words, argv)
        if program in ("gh", "glab") and words[:1] in (["search"], ["help"], ["alias"], ["extension"]):
            return False
        return (program in ("docker", "podman") and "--push" in argv) or self._has_verb(program, words, argv)

    def _has_verb(self, program: str, words: Sequence[str], argv: Sequence[str]) -> bool:
        return any(starts_with(argv[1:] if verb[:1] == "-" else words, verb) for verb in self.verbs[program])


def _sends(argv: Sequence[str], flags: str) -> bool:
    text = "\0".join(argv)
    if any(word == "graphql" and not re.fullmatch(flags, previous) for previous, word in pairwise(argv)):
        return re.search(r"\bmutation\b|=@|--input", text) is not None
    if method := _METHOD.search(text):
        return method[1].upper() not in ("GET", "HEAD", "OPTIONS")
    return not {"-G", "--get"} & set(argv) and any(re.fullmatch(flags, word, re.DOTALL) for word in argv[1:])


command_matches = fits
