# Checks the toolkit, and holds its committed snapshots against each skill's class.
# It runs nothing from the toolkit and needs no secret, so it is safe for pull requests from forks.
name: Skills

on:
  push:
  pull_request:

permissions:
  contents: read

env:
  # Where pip gets skill-harness: git+https://HOST/PATH@COMMIT, or the URL or path of a wheel.
  HARNESS_SOURCE: $source
  TOOLKIT: $toolkit

jobs:
  skills:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the diff needs the base branch
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install skill-harness
        id: install
        run: python -I -m pip install --quiet -- "$HARNESS_SOURCE"
      - name: Check
        run: harness check "$TOOLKIT" --format github
      - name: Assert
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        # While every skill is exempt, this only warns. A case file ends its skill's exemption, and fails this step
        # until the case is recorded, so commit the two together.
        run: |
          harness assert "$TOOLKIT" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          harness assert "$TOOLKIT" --format github --allow-empty
      - name: Describe the change in behaviour
        if: ${{ !cancelled() && steps.install.outcome == 'success' && github.event_name == 'pull_request' }}
        # What is checked out is a merge into the base. The event's own base.sha can be an older commit.
        run: |
          base=$(git rev-parse --verify "$GITHUB_SHA^1")
          harness diff "$TOOLKIT" --base "$base" --format markdown >> "$GITHUB_STEP_SUMMARY"
