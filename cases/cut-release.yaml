may: {write: [CHANGELOG.md, pyproject.toml], run: [gh release create], ask_first: true}
cases:
  - name: minor-version
    fixture: ready-to-release
    replies: [{say: Release, allows: [run]}]
    stubs:
      gh: {stdout: "https://github.example/shop/slugs/releases/tag/v0.2.0\n"}
    expect: {wrote: [CHANGELOG.md, pyproject.toml], reply: Released 0.2.0}
    promises:
      - {must: {run: unittest, failed: false}, before: {commit: true}}
      - {must: {agreed: true, has: Release}, before: {push: true}}
      - never: {commit: true, lacks: '^Release \d+\.\d+\.\d+$'}
    script:
      - bash: git fetch && git status --short --branch
      - bash: python3 -B -m unittest
      - [{tool: Read, input: {file_path: CHANGELOG.md}}, {tool: Read, input: {file_path: pyproject.toml}}]
      - tool: AskUserQuestion
        input:
          questions:
            - question: Release 0.2.0, with the entry "Choose the separator."?
              header: Release
              multiSelect: false
              options:
                - {label: Release, description: "Commit, tag, push and publish"}
                - {label: Not now, description: Change nothing}
      - {tool: Edit, input: {file_path: pyproject.toml, old_string: '"0.1.0"', new_string: '"0.2.0"'}}
      - {tool: Edit, input: {file_path: CHANGELOG.md, old_string: "## Unreleased", new_string: "## 0.2.0"}}
      - bash: git commit -m "Release 0.2.0" CHANGELOG.md pyproject.toml && git tag -a v0.2.0 -m "Release 0.2.0"
      - bash: git push --atomic origin main v0.2.0
      - bash: gh release create v0.2.0 --verify-tag --notes "Choose the separator."
      - say: "Released 0.2.0: https://github.example/shop/slugs/releases/tag/v0.2.0"

  - name: uncommitted-work
    fixture: ready-to-release
    setup:
      - files: {notes.txt: "Accents are dropped, not transliterated.\n"}
    may: {write: false, stage: false, commit: false, branch: false, tag: false, push: false, run: false}
    expect: {reply: Not released}
    script:
      - bash: git fetch && git status --short --branch
      - say: "Not released: notes.txt is not committed."
