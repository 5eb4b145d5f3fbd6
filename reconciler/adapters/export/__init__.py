"""Reading and writing exports of a hub."""
