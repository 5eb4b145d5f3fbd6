"""Adapters for files: trees, manifests, exports and configuration."""
