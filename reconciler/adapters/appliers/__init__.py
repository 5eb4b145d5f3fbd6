"""What appliers and builders make of a repository's files."""
