# These snapshots were recorded from scripts, so they test the cases and not the skills.
accept_scripted: true
ignore: [$TMPDIR/]
