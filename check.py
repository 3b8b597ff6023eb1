"""The same as `harness check`."""

import sys

from harness.cli import main

if __name__ == "__main__":
    main(["check", *sys.argv[1:]])
