"""Gathers the inputs of a review: the work tree alone, or a base and what merging makes of it."""
