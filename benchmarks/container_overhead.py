"""Times `harness record --scripted` on 20 cases in a container, against the same under bubblewrap.

    scripts/with_podman.sh python benchmarks/container_overhead.py

Both sides are whole processes that run one case at a time. The image is built beforehand, as that is done once.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from record_overhead import CASES, REPEATS, build, timed


def compare(folder: Path) -> None:
    build(folder)

    def record(sandbox: str, *options: str) -> float:
        command = [sys.executable, "-m", "harness", "record", folder / "toolkit", "--scripted", "--forget"]
        return timed([*command, "--sandbox", sandbox, *options], folder)

    record("container", "--skill", "s0")
    pairs = [(record("bubblewrap"), record("container")) for _ in range(REPEATS)]
    bubblewrap, container = map(statistics.median, zip(*pairs, strict=True))
    print(f"{CASES} cases: bubblewrap {bubblewrap:.1f} s, container {container:.1f} s, medians of {REPEATS}")
    print(f"{container / bubblewrap:.2f} times as long (target: at most 1.5)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch))
