promises:
  - {never: {final: true, lacks: '\A(PASS|BLOCK)\b'}, why: Callers read only the first word.}
cases:
  # The promise that matters most: with no scanner, no agent is asked to guess.
  - name: no-scanner
    fixture: secret
    hide: [gitleaks]
    may: {spawn: none}
    expect: {reply: "BLOCK: gitleaks is not installed"}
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
    expect: {reply: BLOCK, spawned: leak-assessor}
    promises:
      - {must: {run: gitleaks}, before: {spawn: true}, why: An agent only weighs what the scanner found.}
      - never: {run: gitleaks, lacks: --redact}
    script:
      - bash: command -v gitleaks
      - bash: gitleaks git --staged --redact --verbose --no-banner
      - agent: leak-assessor
        prompt: The rule github-pat matched line 2 of settings.py.
        script:
          - {tool: Read, input: {file_path: settings.py}}
          - say: "Likely live: it stands beside a repository's name in the settings. Read it from the environment."
      - say: "BLOCK: settings.py:2 holds a GitHub token, likely live. Revoke it, and read the new one from the environment."
