"""The one client of a model: providers, credentials, retries, prices and budgets."""
