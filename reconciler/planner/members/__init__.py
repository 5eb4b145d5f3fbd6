"""What member clusters receive, and by which rollout."""
