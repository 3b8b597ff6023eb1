"""The same as `harness assert`."""

import sys

from harness.cli import main

if __name__ == "__main__":
    main(["assert", *sys.argv[1:]])
