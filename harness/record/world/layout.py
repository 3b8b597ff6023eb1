"""The folders of a world, on the host and as the run sees them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

SANDBOX_ROOT = "/sandbox"


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def repo(self) -> Path:
        return self.root / "repo"

    @property
    def origin(self) -> Path:
        return self.root / "origin.git"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def toolkit(self) -> Path:
        return self.root / "toolkit"

    @property
    def config(self) -> Path:
        """Claude Code's config folder."""
        return self.root / "config"

    @property
    def runtime(self) -> Path:
        """Claude Code's own temporary files, kept apart so that none has to be told from the skill's."""
        return self.root / "runtime"

    @property
    def harness(self) -> Path:
        """Our own files, which the run can only read."""
        return self.root / "harness"

    @property
    def beside(self) -> Path:
        """What a sandboxed run puts next to its repository, as with `../report.md`."""
        return self.root / "beside"

    @property
    def trace(self) -> Path:
        return self.root / "git-trace"

    @property
    def built(self) -> tuple[Path, ...]:
        """What a fixture's steps make."""
        return self.repo, self.origin, self.home

    @property
    def writable(self) -> tuple[Path, ...]:
        return self.repo, self.origin, self.home, self.tmp, self.toolkit, self.config, self.runtime


class _InSandbox(Layout):
    @property
    def tmp(self) -> Path:
        return Path("/tmp")


MOUNT_POINTS = (
    *("repo", "origin.git", "home", "toolkit", "config", "runtime"),
    *("harness", "git-trace", "claude", "gateway", "real"),
)
"""The names in the sandbox's root folder that are our own."""
IN_SANDBOX: Layout = _InSandbox(Path(SANDBOX_ROOT))


def remove_tree(folder: Path) -> None:
    """A run can leave folders that are locked, or nested deeper than shutil.rmtree can go."""
    remove = ["rm", "-rf", "--", str(folder)]
    if subprocess.run(remove, capture_output=True, start_new_session=True).returncode:
        for command in (["chmod", "-R", "u+rwx", str(folder)], remove):
            subprocess.run(command, capture_output=True, start_new_session=True)
