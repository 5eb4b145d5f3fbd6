"""What the hub derives from a change: snapshots, bindings and evictions."""
