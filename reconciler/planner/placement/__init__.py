"""Each placement after the change, with the status that the hub computes for it."""
