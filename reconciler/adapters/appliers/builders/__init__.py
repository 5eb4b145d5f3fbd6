"""What kustomize and helm share: what they may read, how they are run, and what is made of their output."""
