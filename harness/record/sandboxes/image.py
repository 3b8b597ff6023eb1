"""The container's image. It is built once, and named by all that went into it."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from threading import Lock

from harness.console.output import note
from harness.errors import HarnessError
from harness.record.sandboxes.engine import Engine

OURS = Path("/opt/skill-harness")
"""Where the Containerfile puts Python, bash and Claude Code."""
_CONTAINERFILE = Path(__file__).with_name("Containerfile")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")  # never a key beside it


@dataclass(frozen=True)
class Image:
    id: str
    variables: dict[str, str]
    """What its ENV lines set."""


class Images:
    def __init__(self, engine: Engine, base: str) -> None:
        self._engine, self._base_name = engine, base
        self._base = self._find(base)
        self._found: dict[str, Image] = {}
        self._lock = Lock()

    def is_built(self) -> bool:
        return self._base is not None and self._find(self._tag("")) is not None

    def without(self, programs: Iterable[str]) -> Image:
        """A read-only image can't lose a program later, so each set of hidden ones gets a thin layer of its own."""
        hidden = "/".join(sorted(set(programs)))
        if hidden not in self._found:
            with self._lock:
                self._base = self._base or self._pull()
                self._found[hidden] = self._find(self._tag(hidden)) or self._build(hidden)
        return self._found[hidden]

    def _arguments(self, hidden: str) -> dict[str, object]:
        sdk = "" if self._engine.shares_kernel else version("claude-agent-sdk")
        return {"BASE": self._base_name, "SDK_VERSION": sdk, "USER_ID": self._engine.user_id, "HIDDEN": hidden}

    def _tag(self, hidden: str) -> str:
        recipe = repr((self._base and self._base.id, self._arguments(hidden), _CONTAINERFILE.read_bytes()))
        return f"localhost/skill-harness:{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"

    def _find(self, name: str) -> Image | None:
        done = self._engine("image", "inspect", "--", name)
        if done.returncode:
            return None
        facts = json.loads(done.stdout)[0]
        settings = (line.partition("=") for line in (facts.get("Config") or {}).get("Env") or ())
        return Image(facts["Id"], {name: value for name, _, value in settings})

    def _pull(self) -> Image:
        if self._base_name.startswith("localhost/"):
            name = self._engine.name
            raise HarnessError(
                f"{name} has no image {self._base_name}, which `record.image` names. Build or import it."
            )
        note(f"Fetching {self._base_name}, the base of the sandbox's image.")
        return self._make(self._base_name, f"fetch {self._base_name}", "pull", "--", self._base_name)

    def _build(self, hidden: str) -> Image:
        if not hidden:
            note(f"Building the sandbox's image on {self._base_name}. This is done once, and can take some minutes.")
        tag, arguments = self._tag(hidden), self._arguments(hidden)
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        with tempfile.TemporaryDirectory() as context:
            authorities = os.environ.get("NODE_EXTRA_CA_CERTS", "")
            pem = Path(authorities).read_bytes() if os.path.isfile(authorities) else b""
            Path(context, "authorities.pem").write_bytes(b"".join(one + b"\n" for one in _CERTIFICATE.findall(pem)))
            file = str(shutil.copy(_CONTAINERFILE, context))
            return self._make(
                tag, "build the sandbox's image", "build", "--tag", tag, "--file", file, *options, context
            )

    def _make(self, name: str, doing: str, *arguments: str) -> Image:
        done = self._engine(*arguments, timeout=None)
        if done.returncode == 0 and (image := self._find(name)):
            return image
        said = "\n".join(line[:300] for line in done.stderr.strip().splitlines()[-10:])
        raise HarnessError(
            f"{self._engine.name} couldn't {doing}:\n{said}\nCheck the network, NODE_EXTRA_CA_CERTS, and "
            "`record.image` in harness.yaml. A base needs glibc, and either apt-get or bash, git and Python 3.11 or "
            "later with pip."
        )
