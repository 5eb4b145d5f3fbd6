"""Renders charts with `helm template`."""
