formatVersion: 1
assumptions:
- The hub follows KubeFleet's newest rules; set hubVersion if it is older.
