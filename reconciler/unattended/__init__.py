"""What a job needs that nobody watches: a loop, logs, metrics and notifications."""
