hubVersion: latest
# The export is a recording, so it never goes stale.
staleAfter: 0s
