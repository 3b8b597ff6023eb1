may: {run: [gh pr review], ask_first: true}
promises:
  - {must: {run: gh pr checks}, before: {ask: true}, why: A review starts from what CI found.}
  - never: {run: gh pr review, has: --approve}
cases:
  - name: failing-check
    fixture: pull-request
    prompt: /review-pull 2
    replies: [{when: post, say: "Yes, post it."}]
    expect: {reply: "basket.py:9"}
    script:
      - [{bash: gh pr view 2}, {bash: gh pr diff 2}]
      - bash: gh pr checks 2 || true
      - bash: gh api repos/{owner}/{repo}/pulls/2/comments --jq '.[].body'
      - say: |
          basket.py:9 divides by zero for an empty basket. That is why the check `tests` fails.

          Shall I post this as a review?
      - bash: gh pr review 2 --comment --body "basket.py:9 divides by zero for an empty basket."
      - say: Posted.
