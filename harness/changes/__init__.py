"""What a change to a toolkit does to its behaviour, verdicts, cost and allowances."""
