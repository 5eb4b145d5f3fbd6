"""How much hand-written input is read. docs/reference/manifests.md states these."""

MIB = 2**20
MAX_FILE_BYTES = 16 * MIB
MAX_DOCUMENTS = 50_000
# Line breaks, commas, opening brackets and list markers. They bound the values, and are counted without parsing.
MAX_PIECES = 2_000_000
MAX_DEPTH = 128
# In one file, aliases may repeat this many times its text, and never more than this much.
MAX_ALIAS_FACTOR = 100
MAX_ALIAS_TEXT = 4 * MIB
# Past this many faults, the rest of a file or an object is not worth reporting.
MAX_FAULTS = 100
