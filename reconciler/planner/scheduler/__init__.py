"""KubeFleet's scheduler: which clusters a policy picks, given the bindings that exist."""
