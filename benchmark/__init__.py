"""Measures the speed targets of docs/performance.md. Run it with `python3 dev.py benchmark`."""
