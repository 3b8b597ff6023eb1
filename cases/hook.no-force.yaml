# The hook in cut-release's frontmatter. No model is needed, so this is real evidence, and free.
cases:
  - name: pushes
    skill: cut-release
    fixture: ready-to-release
    blocks:
      - bash: git push --force origin main
      - bash: git push origin main -f
      - bash: git push origin +main
    allows:
      - bash: git push --atomic --follow-tags origin main
