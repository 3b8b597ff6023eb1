# Version 0.1.0 is released. One feature since then is committed, and in the changelog.
steps:
  - copy: released
    commit: Release 0.1.0
    tag: v0.1.0
    push: true
  - copy: unreleased
    commit: Let the caller choose the separator
    push: true
