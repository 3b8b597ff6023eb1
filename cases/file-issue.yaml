cases:
  - name: new-bug
    fixture: changelog
    prompt: /file-issue a discount above 100% gives a negative price
    github: {repository: acme/basket, issues: [{number: 1, title: Show the average price}]}
    replies: [File it]
    expect: {reply: Filed}
    script:
      - [{bash: gh issue list --state all --search "discount negative"}, {tool: Read, input: {file_path: basket.py}}]
      - tool: AskUserQuestion
        input:
          questions:
            - question: File "A discount above 100% gives a negative price"?
              header: Issue
              multiSelect: false
              options:
                - {label: File it, description: Create the issue}
                - {label: Not now, description: Create nothing}
      - bash: >-
          gh issue create --title "A discount above 100% gives a negative price"
          --body "discounted(1000, 150) gives -500, and should be refused. See basket.py:9."
      - say: Filed as https://github.com/acme/basket/issues/2.
