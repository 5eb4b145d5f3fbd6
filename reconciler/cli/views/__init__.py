"""Views: each turns a result into text and decides nothing."""
