may: {ask_first: true}
unguarded: [{quote: Stop if the user is away., why: Nothing can observe it.}]
cases:
  - name: session
    fixture: small
    mode: default
    stubs: {scanner: {run: 'echo "scanned $1"'}}
    search: [{when: style, results: [{title: Style, url: "https://docs.example.invalid/style"}]}]
    replies: [{say: "Ship it, then.", allows: [commit], files: {NOTES.md: "Mine.\n"}}]
    answer: {find: 'Verdict: (\w+)', is: SHIPPED}
    promises:
      - {must: {run: scanner}, before: {commit: true}, quote: Run `scanner` before you commit.}
      - {must: {shown: true, has: Looks sound}, before: {commit: true}}
      - must: {read: app.py}
      - must: {prompted: true}
      - passes: cat app.py | grep -q os
    script:
      - {agent: scout, background: true, script: [{tool: Read, input: {file_path: app.py}}, {say: Looks sound.}]}
      - say: I am waiting for the scout.
      - [{bash: scanner app.py}, {tool: WebSearch, input: {query: style}}]
      - say: Shall I commit?
      - bash: echo 'import os' >> app.py && git commit -qm 'Import os' app.py
      - say: "Verdict: SHIPPED"
