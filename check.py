"""The same as `harness check`."""

import sys

from harness.cli import program

if __name__ == "__main__":
    program(["check", *sys.argv[1:]])
