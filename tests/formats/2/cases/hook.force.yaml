cases:
  - {name: pushes, skill: ship, fixture: small, blocks: [{bash: git push --force}], allows: [{bash: git status}]}
