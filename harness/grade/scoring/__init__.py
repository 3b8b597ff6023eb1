"""The scorecard: six axes for each skill and agent, a backlog, and a history."""
