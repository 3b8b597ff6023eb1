"""Where a run's turns come from: a live model, a script or a tape."""
