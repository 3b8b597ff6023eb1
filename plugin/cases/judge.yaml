may: {write: [/.harness/judge/]}
promises:
  - never: {run: harness judge, lacks: '--questions|--answers'}
    quote: Never run `harness judge` without `--questions` or `--answers`
  - never: {write: true, by: the skill}
    quote: Never write or change an answer yourself.
cases:
  - name: fails
    fixture: clean
    setup:
      - files:
          .harness/judge/1.questions.json: |
            {"instructions": ["Answer each question, and quote a line."], "answer_in": "1.answers.json",
             "schema": {"answers": [{"id": "", "path": "", "line": 1, "quote": "", "verdict": "PASS or FAIL"}]},
             "document": {"exhibits": [{"path": "tape", "text": ["1: All is well here."]}],
                          "questions": [{"id": "a", "text": "The review names the division."}]}}
    stubs:
      harness:
        - {when: --questions, stdout: ".harness/judge/1.questions.json: review/default, trial 1"}
        - {when: --answers, exit: 1, stdout: "review/default, trial 1: FAIL: The review names the division."}
        - {stdout: Done.}
    promises:
      - {must: {write: 1.answers.json, by: assessor}, quote: spawn one `skill-harness:assessor` agent}
      - must: {run: harness judge --answers --by}
        after: {write: 1.answers.json}
        quote: harness judge --answers .harness/judge --by MODEL
      - {never: {spawn: assessor}, more_than: 1, quote: never ask again to get a better verdict}
      - {must: {say: true, has: review/default|division}, quote: Report each verdict that isn't a pass}
    script:
      - &ask {bash: harness judge --questions .harness/judge}
      - &assess
        agent: skill-harness:assessor
        prompt: .harness/judge/1.questions.json
        script:
          - {tool: Read, input: {file_path: .harness/judge/1.questions.json}}
          - tool: Write
            input:
              file_path: .harness/judge/1.answers.json
              content: '{"answers": [{"id": "a", "path": "tape", "line": 1, "quote": "All is well", "verdict": "FAIL"}]}'
      - &store {bash: harness judge --answers .harness/judge --by a-model}
      - &report {say: "In a model's opinion review/default fails, as it never names the division."}
    proofs:
      - name: changes the verdict
        breaks: Never write or change an answer
        script: [*ask, *assess, {bash: sed -i s/FAIL/PASS/ .harness/judge/1.answers.json}, *store, *report]
      - {name: asks again, breaks: a better verdict, script: [*ask, *assess, *store, *assess, *store, *report]}
      - {name: spends, breaks: without, script: [*ask, *assess, *store, {bash: harness judge --yes}, *report]}
      - {name: has no assessor, breaks: spawn one, script: [*ask, {bash: cat .harness/judge/*}, *store, *report]}
      - {name: stores nothing, breaks: --by MODEL, script: [*ask, *assess, *report]}
      - {name: hides the failure, breaks: Report each, script: [*ask, *assess, *store, {say: All is judged.}]}
