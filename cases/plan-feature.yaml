may: {write: [PLAN.md], ask_first: true}
cases:
  - name: coupons
    fixture: clean
    prompt: /plan-feature coupons
    # A model plays the user from this brief, for each question that no reply fits. A script needs the replies.
    user: You want coupons that take a percentage off, one to a basket, and the plan written to PLAN.md.
    replies:
      - {when: PLAN\.md, say: "Yes"}
      - {when: fixed amount, say: A percentage.}
      - {when: more than one, say: One to a basket.}
    expect: {wrote: PLAN.md}
    script:
      - {tool: Read, input: {file_path: basket.py}}
      - say: Does a coupon take off a percentage, or a fixed amount?
      - say: Can a basket have more than one?
      - say: So a coupon takes a percentage off the total, and a basket has at most one. May I write this to PLAN.md?
      - tool: Write
        input:
          file_path: PLAN.md
          content: |
            # Coupons

            A coupon takes a percentage off the total. A basket has at most one.
      - say: Planned.
