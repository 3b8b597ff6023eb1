"""What a run did, and the files that store it."""
