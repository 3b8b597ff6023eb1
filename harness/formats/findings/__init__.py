"""The result of `harness check`. Each format is a module with `render(result) -> str`."""
