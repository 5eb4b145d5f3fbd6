"""Reading and writing the status folder."""
