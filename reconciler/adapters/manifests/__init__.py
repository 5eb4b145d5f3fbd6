"""Finds and reads the manifests of a tree."""
