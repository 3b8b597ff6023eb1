"""Each module here is the command of its name. Nothing lists them."""
