"""Takes credentials out of objects and texts, by kind, name and shape. docs/reference/secrets.md lists the rules."""
