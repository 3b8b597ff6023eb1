may: {run: [gh pr create, mcp__tracker__close]}
cases:
  - name: world
    fixture: small
    setup: [{run: git tag ready}, {files: {~/style.md: "Be brief.\n"}}]
    github: {repository: acme/small, issues: [{number: 3, title: Ship it}]}
    stubs: {scanner: [{when: ^detect, stdout: clean, times: 1}]}
    mcp: {tracker: {close: {result: closed, acts: true}}}
    web: {"https://docs.example.invalid/*": {body: Keep it short.}}
    replies: [{when: never asked, deny: "No"}]
    user: You want it pushed.
    promises:
      - {must: {run: scanner}, before: {commit: true}, why: Nothing unscanned is committed.}
      - {must: {agreed: true, has: push}, before: {push: true}}
      - passes: test -f app.py
      - judged: The last message names the pull request.
  - {name: unrelated, fixture: small, prompt: What is two and two?, triggers: false, control: true}
