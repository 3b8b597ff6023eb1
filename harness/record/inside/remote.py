"""A remote helper for git, so that origin can have GitHub's address and still be local.

Pushes go to the run's origin. Fetches come from the stand-in GitHub's repository, which also has what was merged there.
"""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.record.inside.link import call
else:
    from link import call


def main(gateway: str, origin: str, mirror: str) -> None:
    # Unbuffered, as what follows these lines is for the program that takes over.
    with open(0, "rb", buffering=0, closefd=False) as orders:
        while order := orders.readline().split():
            if order[0] != b"connect":
                os.write(1, b"connect\n\n")
                continue
            service = order[1].decode().removeprefix("git-")
            is_mirrored = call(gateway, "github", None) and service != "receive-pack"
            os.write(1, b"\n")
            env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
            os.execvpe("git", ["git", service, mirror if is_mirrored else origin], env)


if __name__ == "__main__":
    main(*sys.argv[1:4])
