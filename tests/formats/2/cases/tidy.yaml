may: {write: ["*.py"], keep_content: true, max_files: 1, max_spawns: 1, max_depth: 1}
cases:
  - name: asks
    fixture: small
    setup: [{files: {notes.txt: "mine\n"}}]
    prompt: /tidy app.py
    hide: [isort]
    stubs: {npm: {stdout: ok, stderr: "", exit: 0}}
    env: {CI: 1}
    replies: [{deny: No}, Yes]
    max_turns: 20
    timeout: 120
    trials: 2
    model: haiku
    expect: {reply: DONE, wrote: app.py, spawned: scout}
    script:
      - [{agent: scout, prompt: Find them., script: [{tool: Read, input: {file_path: app.py}}]}, {bash: npm test}]
      - say: Sort every file?
      - say: Only app.py, then?
      - bash: sed -i '1i import os' app.py
      - say: DONE
