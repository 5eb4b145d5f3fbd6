"""What a reviewer is told: what a change does, what clusters receive, and the verdict."""
