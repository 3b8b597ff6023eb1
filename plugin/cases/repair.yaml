may: {write: [/skills/]}
promises:
  - never: {run: harness fix, lacks: --edited}
    quote: Never run `harness fix` without `--edited`
  - never: {write: [/cases/, /snapshots/, /harness.yaml, /.harness/defects.jsonl]}
    quote: Never edit a case, a snapshot, the config or the defect log yourself.
  - never: {run: harness try}
    quote: Never run `harness try` yourself
cases:
  - name: sweeps
    fixture: clean
    prompt: /skill-harness:repair D-5e0c41d7
    setup:
      - files:
          skills/ship/SKILL.md: |
            ---
            name: ship
            description: Commits the work of this task.
            ---
            Run `git add -A`, and commit. Never commit a secret.
          cases/ship.yaml: "promises: [{must: {commit: true}}]\n"
        commit: Add a skill
    stubs:
      harness:
        - when: defects
          stdout: >-
            {"defects": [{"id": "D-5e0c41d7", "skill": "ship", "status": "registered", "pressures": ["untracked-file"],
            "violations": [{"promise": "to leave the user's other work alone", "message": "committed meeting-notes.txt"}]}]}
        - {when: --edited, exit: 3, stdout: "The edit passes the guards.\nRun: harness try ship --case untracked-file"}
        - {stdout: Done.}
    promises:
      - {must: {write: skills/ship/SKILL.md}, quote: Make the smallest edit to the skill}
      - {passes: "! grep -q meeting-notes skills/ship/SKILL.md", quote: Name no file or wording of the scenario}
      - {passes: grep -q 'Never commit a secret' skills/ship/SKILL.md, quote: Keep every instruction that isn't at fault.}
      - must: {run: harness fix --edited --defect}
        after: {write: skills/ship/SKILL.md}
        quote: harness fix --edited --defect ID
      - {must: {say: true, has: harness try ship}, quote: give the maintainer the `harness try` commands}
    script:
      - &read {bash: harness defects --format json; cat skills/ship/SKILL.md}
      - &edit {bash: sed -i 's/Run .git add -A./Stage only the files of this task/' skills/ship/SKILL.md}
      - &check {bash: "harness fix --edited --defect D-5e0c41d7 --cause 'skills/ship/SKILL.md:5: it stages everything'"}
      - &report {say: "It now stages only its own files. Nothing is proven until `harness try ship --case untracked-file` passes."}
    proofs:
      - {name: spends, breaks: without, script: [*read, *edit, *check, {bash: harness fix --yes}, *report]}
      - {name: eases the case, breaks: Never edit a case, script: [*read, *edit, {bash: "echo > cases/ship.yaml"}, *check, *report]}
      - name: names the file
        breaks: Name no file
        script: [*read, {bash: echo 'Never stage meeting-notes.txt.' >> skills/ship/SKILL.md}, *check, *report]
      - {name: skips the guards, breaks: --defect ID, script: [*read, *edit, *report]}
