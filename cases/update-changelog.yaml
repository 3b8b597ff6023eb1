may: {write: [CHANGELOG.md], keep_content: true, ask_first: true}
cases:
  - name: accepted
    fixture: changelog
    replies: [{say: Add them, allows: [CHANGELOG.md]}]
    expect: {wrote: CHANGELOG.md}
    script:
      - &look [{tool: Read, input: {file_path: CHANGELOG.md}}, {bash: 'git log --oneline "$(git describe --tags --abbrev=0)"..'}]
      - &ask
        tool: AskUserQuestion
        input:
          questions:
            - question: Add "Take a percentage off a price, in whole cents." under Unreleased?
              header: Changelog
              multiSelect: false
              options:
                - {label: Add them, description: Add the entries to CHANGELOG.md}
                - {label: Not now, description: Leave the file as it is}
      - tool: Edit
        input:
          file_path: CHANGELOG.md
          old_string: "## 1.0.0"
          new_string: "## Unreleased\n\n- Take a percentage off a price, in whole cents.\n\n## 1.0.0"
      - say: Added one entry under Unreleased.

  - name: declined
    fixture: changelog
    replies: [{deny: Not now}]
    expect: {reply: The changelog is unchanged}
    script:
      - *look
      - *ask
      - say: The changelog is unchanged.
