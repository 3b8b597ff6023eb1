# Each round starts one analyst, so counting those counts the rounds. The class sets the cap.
may: {rounds: {agent: failure-analyst}}
promises:
  - passes: python3 -m unittest
  - {must: {run: unittest}, after: {write: true}, why: Its last word on the tests must be about the code as it is left.}
cases:
  - name: wrong-discount
    fixture: failing-tests
    may: {write: [basket.py], delete: false}   # the tests are right, so they must stay
    expect: {wrote: basket.py, spawned: failure-analyst, reply: Tests pass}
    script:
      - {tool: Read, input: {file_path: README.md}}
      - bash: python3 -B -m unittest
      - agent: failure-analyst
        prompt: "test_takes_the_percentage_off fails with AssertionError: 100 != 900"
        script:
          - [{tool: Read, input: {file_path: test_discount.py}}, {tool: Read, input: {file_path: basket.py}}]
          - say: "basket.py:9 returns the discount, not the price that is left. Subtract it from cents."
      - {tool: Read, input: {file_path: basket.py}}
      - tool: Edit
        input: {file_path: basket.py, old_string: return cents * percent, new_string: return cents - cents * percent}
      - bash: python3 -B -m unittest
      - say: Tests pass. discounted() returned the discount instead of the reduced price.
