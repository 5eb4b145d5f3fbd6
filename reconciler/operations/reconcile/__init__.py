"""One pass of `reconcile`: find the commits to read, plan, and record the result."""
