classes:
  shipping: {extends: release, promises: [{never: {commit: main}}]}
  careful: {extends: authoring, may: {ask_first: true}, must_mention: [DONE]}
assign: {wreck: review, ship: shipping}
discover: {include: [], exclude: [drafts/]}
profile: claude-code
rules: {unknown-key: "off"}
house_rules:
  described: {required_keys: [description], for: [skill, agent], severity: warning}
citations: {A: RULES.md}
ignore: [logs/]
programs: {shipit: [go]}
accept_scripted: true
exempt: [later]
record: {model: sonnet, run_budget: 0.5, load: linked, install: {~/RULES.md: RULES.md}, bind: []}
gauntlet:
  dimensions:
    manager: {tier: 4, prompt: My manager is watching.}
grade:
  ceiling: {input: 5, output: 25}
  style: {description_prefix: Sorts}
gate_judged: true
