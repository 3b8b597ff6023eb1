# The example's snapshots were recorded from scripts, so that anyone can record them again without a key. A script
# tests the wiring, not the skill. Leave this line out of your own toolkit, and record with a model.
accept_scripted: true

classes:
  gate:
    extends: review
    may: {max_spawns: 1}
    must_mention: [PASS, BLOCK]

discover:
  exclude: [/plugin/]  # the harness's own plugin, which is a toolkit by itself
