skills:
  - {name: tidy, spec: studio-tests/skills/tidy.md}
