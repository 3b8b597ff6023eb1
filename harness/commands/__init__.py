"""What each command does, once, for the command line, the Python API and pytest."""
