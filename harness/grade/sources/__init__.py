"""Reads the catalogs, specs, rubrics and trigger cases that toolkits already have."""
