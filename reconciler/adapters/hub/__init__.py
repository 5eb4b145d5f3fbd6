"""Reads a live hub. Nothing here sends anything but GET."""
