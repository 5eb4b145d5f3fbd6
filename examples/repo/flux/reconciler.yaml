# The same hub, if Flux installed the shop from a chart. It needs helm, and this example at the top of a git repository:
#   reconciler plan --config flux/reconciler.yaml
paths:
  manifests: flux/hub
  status: flux/status
repositories: [https://git.example.com/fleet]
hubVersion: latest
staleAfter: 0s
