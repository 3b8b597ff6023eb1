#!/usr/bin/env bash
# Mutation testing of the code that decides a verdict. Prints the totals, and each survivor's change.
#
#     scripts/mutate.sh [--sample N] [--seed TEXT] [REGEX]
#
# REGEX picks mutants by name, as `promises|consent` does. --sample tries only N of them, and the same seed picks the
# same ones. It works in a copy, with mutmut in a folder of its own. Run `make setup` first. The tests must pass.
set -euo pipefail
sample=0 seed=1 pattern=.
while (($#)); do
  case $1 in
    --sample) sample=$2 && shift ;;
    --seed) seed=$2 && shift ;;
    -*) echo "Usage: scripts/mutate.sh [--sample N] [--seed TEXT] [REGEX]" >&2 && exit 2 ;;
    *) pattern=$1 ;;
  esac
  shift
done

root=$(cd "$(dirname "$0")/.." && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
"$root/.venv/bin/python" -m pip install --quiet --target "$copy/tools" 'mutmut==3.10.*'
cd "$root"
cp -r harness tests scripts docs schemas skills agents cases fixtures-repos snapshots harness.yaml ./*.md pyproject.toml "$copy"
cd "$copy"
cat >>pyproject.toml <<'END'

[tool.mutmut]
source_paths = ["harness"]
only_mutate = ["harness/verify/*", "harness/evidence/*", "harness/record/merge.py"]
also_copy = [
    "scripts", "docs", "schemas",
    "skills", "agents", "cases", "fixtures-repos", "snapshots", "harness.yaml", "CONVENTIONS.md",
]
# A `harness` that a test starts as a process isn't mutated, so the sandbox's tests could kill nothing.
pytest_add_cli_args = ["-m", "not sandbox"]
pytest_add_cli_args_test_selection = [
    "tests/contracts",
    "tests/evidence",
    "tests/formats",
    "tests/promises",
    "tests/verify",
    "-k",
    "not empty_shard and not exits_2 and not round_trip and not stay_different and not during_a_write",
]
END
unset PYTHONDONTWRITEBYTECODE
mutmut() { PYTHONPATH="$copy/tools" "$root/.venv/bin/python" -c 'from mutmut.__main__ import cli; cli()' "$@"; }
fail() { tail -40 run.log && exit 1; }

# mutmut has no command that only lists. A run for no mutant makes them all, finds each one's tests, and then fails.
mutmut run no-such-mutant >run.log 2>&1 || grep -q 'nothing matches' run.log || fail
mutmut results --all true | awk -F': ' '{sub(/^ +/, ""); print $1}' | sort >all
grep -E -- "$pattern" all >matching || { echo "No mutant's name matches $pattern." >&2 && exit 2; }
shuffle='import random, sys; names = list(sys.stdin); random.Random(sys.argv[1]).shuffle(names); print(*names, sep="", end="")'
"$root/.venv/bin/python" -c "$shuffle" "$seed" <matching >shuffled
mapfile -t -n "$sample" chosen <shuffled
echo "Trying ${#chosen[@]} of $(wc -l <all) mutants."
mutmut run "${chosen[@]}" >run.log 2>&1 || fail

mutmut results --all true | grep -v ': not checked$' >results
awk -F': ' '{count[$2]++} END {for (status in count) print count[status], status}' results
awk -F': ' '$2 == "survived" || $2 == "no tests" {print $1}' results | while read -r mutant; do
  mutmut show "$mutant" | grep -E '^(#|[-+] )'
done
