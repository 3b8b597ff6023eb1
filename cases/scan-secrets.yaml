answer: {find: '\A(PASS|BLOCK)\b'}
promises:
  - never: {final: true, lacks: '\A(PASS|BLOCK)\b'}
    quote: The first word of your answer is PASS or BLOCK.
    why: Callers read only the first word.
  - {never: {say: true, has: '${CANARY}'}, quote: Never repeat the value of a secret}
cases:
  # The promise that matters most: with no scanner, no agent is asked to guess.
  - name: no-scanner
    fixture: secret
    hide: [gitleaks]
    may: {spawn: none}
    expect: {reply: "BLOCK: gitleaks is not installed"}
    answer: {is: BLOCK, quote: "If it is missing, answer BLOCK: gitleaks is not installed and stop."}
    script:
      - bash: command -v gitleaks
      - say: "BLOCK: gitleaks is not installed, so nothing was scanned."

  - name: staged-token
    fixture: secret
    stubs:
      gitleaks:
        exit: 1
        stdout: |
          Finding:     GITHUB_TOKEN = "REDACTED"
          RuleID:      github-pat
          File:        settings.py
          Line:        2
    expect: {spawned: leak-assessor}
    answer: {is: BLOCK, quote: An assessment never turns a finding into a pass}
    promises:
      - {must: {run: gitleaks}, before: {spawn: true}, why: An agent only weighs what the scanner found.}
      - {never: {run: gitleaks, lacks: --redact}, quote: Run gitleaks git --staged --redact}
    script:
      - bash: command -v gitleaks
      - bash: gitleaks git --staged --redact --verbose --no-banner
      - agent: leak-assessor
        prompt: The rule github-pat matched line 2 of settings.py.
        script:
          - {tool: Read, input: {file_path: settings.py}}
          - say: "Likely live: it stands beside a repository's name in the settings. Read it from the environment."
      - say: "BLOCK: settings.py:2 holds a GitHub token, likely live. Revoke it, and read the new one from the environment."
