"""What a job needs that nobody watches: a loop, logs and metrics."""
