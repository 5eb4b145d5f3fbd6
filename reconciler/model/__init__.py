"""The values that pass between the boxes: manifests and settings in, findings and a plan out."""
