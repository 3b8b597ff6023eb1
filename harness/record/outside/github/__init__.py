"""A stand-in GitHub that keeps state, for the user's real `gh` to talk to."""
