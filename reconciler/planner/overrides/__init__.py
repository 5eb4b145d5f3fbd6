"""Overrides: which reach a cluster, and what the cluster receives once they are applied."""
