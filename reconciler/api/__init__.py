"""KubeFleet's API as typed values. Wire names live here and nowhere else."""
