"""What the history of the status folder tells, and whether it can be believed."""
