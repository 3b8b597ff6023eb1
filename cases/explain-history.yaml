cases:
  - name: floor-division
    fixture: changelog
    prompt: /explain-history discounted in basket.py
    expect: {reply: keep discounts in whole cents}
    script:
      - [{tool: Read, input: {file_path: basket.py}}, {bash: "git log -L :discounted:basket.py"}]
      - say: |
          discounted() takes a percentage off a price. It came with "feat: add discounts", which divided with `/`.
          "fix: keep discounts in whole cents" changed that to `//`. Undoing it would give fractions of a cent.
          The history doesn't say why the discount is rounded down.
