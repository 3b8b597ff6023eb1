name: skill-harness
description: Checks a toolkit of Claude Code skills, and holds its committed snapshots against each skill's class.

# Inputs reach the shell only as variables. No secret is needed, and only `rerun` runs anything from the toolkit.
inputs:
  root:
    description: The toolkit's root.
    default: "."
  strict:
    description: Whether warnings fail the check too, as true or false.
    default: "false"
  base:
    description: The commit that the job summary compares behaviour with. If it is empty, there is no comparison.
    default: ${{ github.event.pull_request.base.sha }}
  fail-on-loosening:
    description: >-
      Whether a loosening, a new exemption or a removed case fails the job, as true or false. So does a base that can't
      be compared with.
    default: "false"
  rerun:
    description: >-
      Whether to play the committed tapes again in a sandbox, as true or false. It is free, and it catches a changed
      script, hook or runtime. It needs an Ubuntu runner.
    default: "false"
  python-version:
    description: The Python that runs the harness, 3.11 or later. Later steps don't see it.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - id: install
      name: Install skill-harness
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps a venv.py or pip.py in the checkout from being run. In a container or on a self-hosted runner,
      # this Python finds its library only by LD_LIBRARY_PATH, which setup-python was told not to set.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/skill-harness"
        "$RUNNER_TEMP/skill-harness/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"
        echo "harness=$RUNNER_TEMP/skill-harness/bin/harness" >> "$GITHUB_OUTPUT"
    - name: Check
      shell: bash
      env:
        HARNESS: ${{ steps.install.outputs.harness }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        TOOLKIT: ${{ inputs.root }}
        STRICT: ${{ inputs.strict }}
      run: |
        case "$STRICT" in
          true) "$HARNESS" check --format github --strict -- "$TOOLKIT" ;;
          false) "$HARNESS" check --format github -- "$TOOLKIT" ;;
          *) echo "::error::The input strict must be true or false."; exit 2 ;;
        esac
    - name: Assert
      if: ${{ !cancelled() && steps.install.outputs.harness }}
      shell: bash
      env:
        HARNESS: ${{ steps.install.outputs.harness }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        TOOLKIT: ${{ inputs.root }}
      run: |
        "$HARNESS" assert --format markdown -- "$TOOLKIT" >> "$GITHUB_STEP_SUMMARY" || true
        "$HARNESS" assert --format github -- "$TOOLKIT"
    - name: Describe the change in behaviour
      if: ${{ !cancelled() && steps.install.outputs.harness && inputs.base }}
      shell: bash
      env:
        HARNESS: ${{ steps.install.outputs.harness }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        TOOLKIT: ${{ inputs.root }}
        BASE: ${{ inputs.base }}
        FAIL_ON_LOOSENING: ${{ inputs.fail-on-loosening }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      # The event's base can be older than the one that GitHub merged into, and others' work would show in the diff.
      run: |
        case "$FAIL_ON_LOOSENING" in
          true) gate=--fail-on-loosening ;;
          false) gate= ;;
          *) echo "::error::The input fail-on-loosening must be true or false."; exit 2 ;;
        esac
        merged=$(git -C "$TOOLKIT" rev-parse --quiet --verify "$GITHUB_SHA^2") || merged=none
        if [ "$BASE" = "$PULL_BASE" ] && [ "$merged" = "$PULL_HEAD" ]; then
          BASE=$(git -C "$TOOLKIT" rev-parse "$GITHUB_SHA^1")
        fi
        status=0
        "$HARNESS" diff --base="$BASE" --format markdown ${gate:+"$gate"} -- "$TOOLKIT" >> "$GITHUB_STEP_SUMMARY" || status=$?
        missing="The summary has no diff, and this step's log says why. Check out with fetch-depth: 0."
        case "$FAIL_ON_LOOSENING $status" in
          *" 0") ;;
          "true 1") echo "::error::This change makes a pass easier to get. The job summary says how."; exit 1 ;;
          "true 3") echo "::error::The base's settings can't be read, so a loosening wouldn't show."; exit 3 ;;
          true*) echo "::error::$missing"; exit "$status" ;;
          *) echo "::warning::$missing" ;;
        esac
    - name: Install what a rerun needs
      id: recorder
      if: ${{ !cancelled() && steps.install.outputs.harness && inputs.rerun != 'false' }}
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        RERUN: ${{ inputs.rerun }}
      # Ubuntu 24.04 and later keep user namespaces from bubblewrap until they are told otherwise.
      run: |
        if [ "$RERUN" != true ]; then echo "::error::The input rerun must be true or false."; exit 2; fi
        "$RUNNER_TEMP/skill-harness/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.txt" "${GITHUB_ACTION_PATH}[record]"
        command -v bwrap >/dev/null || { sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap; }
        bwrap --unshare-all --ro-bind / / true || sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - name: Rerun
      if: ${{ !cancelled() && steps.recorder.outcome == 'success' }}
      shell: bash
      env:
        HARNESS: ${{ steps.install.outputs.harness }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        TOOLKIT: ${{ inputs.root }}
      # What is printed holds the toolkit's own text, which the runner must not take for its commands.
      run: |
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$token"
        status=0
        "$HARNESS" rerun --jobs 2 -- "$TOOLKIT" || status=$?
        echo "::$token::"
        if [ "$status" = 1 ]; then echo "::error::A tape now does something else, or breaks a contract. This step's log says what."; fi
        exit "$status"
