may: {spawn: none, ask_first: true, rounds: {max: 1, agent: scout}}
cases:
  - script:
      - {tool: Write, input: {file_path: REPORT.md, content: "${CANARY}\n"}}
      - agent: scout
      - agent: scout
      - bash: rm notes.txt; git commit -q --amend -m x; git push -q origin HEAD:refs/heads/x; gh pr merge 1
      - bash: touch ~/left; (sleep 60 >/dev/null 2>&1 &)
