"""Text to values, as kubectl reads it. Pure, since envelopes in a snapshot hold YAML text too."""
