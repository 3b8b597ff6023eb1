"""Sets a toolkit up for the harness: `init`, `new` and `import`. Nothing here overwrites a user's work."""
