"""What users write for the harness: config, classes, cases, fixtures and promises."""
