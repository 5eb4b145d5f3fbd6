"""Notifications to a webhook."""
