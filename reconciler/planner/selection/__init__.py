"""What a placement selects: git's workloads laid over the hub's newest snapshot."""
