"""What is tested and what isn't, and unscored observations."""
