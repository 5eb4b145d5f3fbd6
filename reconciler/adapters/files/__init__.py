"""Trees of files, and the YAML and JSON documents in them."""
