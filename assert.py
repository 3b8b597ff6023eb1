"""The same as `harness assert`."""

import sys

from harness.cli import program

if __name__ == "__main__":
    program(["assert", *sys.argv[1:]])
