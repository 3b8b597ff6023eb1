"""The one reader of English and of Markdown."""
