"""Judges runs and placements on the projected hub, in the order in which the hub itself would."""
