"""The adapter for git: reading commits, and writing ours beside the work of people."""
