"""The record of a plan: what the status files hold, and what happened between two of them."""
