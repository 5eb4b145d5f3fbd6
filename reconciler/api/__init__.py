"""KubeFleet's API as typed values."""
