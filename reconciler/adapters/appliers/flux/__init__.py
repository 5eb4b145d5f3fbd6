"""What Flux's kustomize-controller and helm-controller apply."""
