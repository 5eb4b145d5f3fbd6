"""Argo CD: Applications, and the ApplicationSets that make them."""
