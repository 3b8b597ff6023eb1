"""The result of `harness diff`. Each format is a module with `render(changes) -> str`."""
