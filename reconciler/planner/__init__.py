"""The pure core: from manifests and an export to a Plan. It does no I/O and reads no clock."""
