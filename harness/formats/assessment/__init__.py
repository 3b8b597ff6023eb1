"""The result of `harness assert`. Each format is a module with `render(assessment) -> str`."""
