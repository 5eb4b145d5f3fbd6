"""Measures the speed targets of docs/reference/performance.md. Run it with `python3 dev.py benchmark`."""
