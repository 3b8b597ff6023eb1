"""Words and renders results. Each type of result has one module, whose `FORMATS` are the values of `--format`."""
