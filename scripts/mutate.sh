#!/usr/bin/env bash
# Mutation testing of the contracts and of the code that decides a verdict. Prints each survivor's change.
# It works in a copy, with mutmut in a folder of its own. Run `make setup` first.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
"$root/.venv/bin/python" -m pip install --quiet --target "$copy/tools" 'mutmut==3.*'
cp -r "$root"/{harness,tests,pyproject.toml} "$copy"
cd "$copy"
cat >>pyproject.toml <<'END'

[tool.mutmut]
source_paths = ["harness"]
only_mutate = [
    "harness/verify/contracts/*",
    "harness/verify/assessor.py",
    "harness/verify/proof.py",
    "harness/verify/results.py",
    "harness/record/merge.py",
    "harness/evidence/store.py",
    "harness/evidence/fingerprint.py",
]
pytest_add_cli_args_test_selection = [
    "tests/contracts/test_judging.py",
    "tests/verify/test_results.py",
    "tests/verify/test_deciding.py",
    "tests/verify/test_bad_settings.py",
    "tests/verify/test_recording_again.py",
    "tests/evidence/test_staleness.py",
    "tests/evidence/test_store.py",
    "-k",
    "not empty_shard and not exits_2 and not round_trip and not stay_different and not during_a_write",
]
END
mutmut() { PYTHONPATH="$copy/tools" "$root/.venv/bin/python" -c 'from mutmut.__main__ import cli; cli()' "$@"; }
mutmut run "$@" >run.log || { tail -30 run.log; exit 1; }
mutmut results --all true | awk -F': ' '{count[$2]++} END {for (status in count) print count[status], status}'
mutmut results | awk -F': ' '$2 == "survived" || $2 == "no tests" {print $1}' | while read -r mutant; do
  mutmut show "$mutant" | grep -E '^(#|[-+] )'
done
