# Both look at the whole toolkit, as any file can be one that a skill cites, and a removed file matters too.
- id: harness-check
  name: harness check
  description: Checks that skills and agents load, that all they name exists, and that their text fits their class.
  entry: harness check
  language: python
  pass_filenames: false
  always_run: true
- id: harness-assert
  name: harness assert
  description: Holds the snapshots against each skill's class, and fails on those that are missing or stale.
  entry: harness assert
  language: python
  pass_filenames: false
  always_run: true
