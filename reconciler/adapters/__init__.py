"""All I/O: files, git, appliers, the hub, forges and webhooks."""
