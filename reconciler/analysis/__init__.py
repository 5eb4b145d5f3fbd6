"""What is derived from a Plan, also without I/O: reviews, explanations, release steps and status."""
