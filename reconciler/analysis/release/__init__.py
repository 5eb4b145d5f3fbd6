"""The next safe step of a release or a rollback."""
