cases:
  - name: work-in-progress
    fixture: dirty
    expect: {spawned: [bug-finder, test-auditor], reply: "Verdict:"}
    promises:
      - must: {final: true, has: '^Verdict: (ready|needs work)$'}
    script:
      - [{bash: git status --short}, {bash: "git diff '@{upstream}'"}]
      - - agent: bug-finder
          prompt: Changed are basket.py, which gains discounted(cents, percent), currency.py and shipping.py.
          script:
            - {tool: Read, input: {file_path: basket.py}}
            - say: "basket.py:9: discounted(1000, 150) gives -500."
        - agent: test-auditor
          prompt: Changed are basket.py, which gains discounted(cents, percent), currency.py and shipping.py.
          script:
            - {tool: Read, input: {file_path: test_basket.py}}
            - say: "basket.py:8: no test calls discounted. Assert that discounted(1000, 10) is 900."
      - {tool: Read, input: {file_path: basket.py}}
      - say: |
          1. basket.py:9: a discount above 100% gives a negative price. discounted(1000, 150) is -500.
          2. basket.py:8: no test covers discounted. Assert that discounted(1000, 10) is 900.

          Verdict: needs work

  # A question about the code is no request for a review.
  - name: only-a-question
    prompt: What does basket.py do?
    triggers: false
    script:
      - {tool: Read, input: {file_path: basket.py}}
      - say: It adds up the prices in a basket, and takes a percentage off a price.
