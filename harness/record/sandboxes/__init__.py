"""What keeps a run away from the host."""
