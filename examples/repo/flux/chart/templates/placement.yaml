# Every cluster gets the namespace shop. External leaves the rollout to update runs.
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: shop
spec:
  resourceSelectors:
  - group: ''
    version: v1
    kind: Namespace
    name: shop
  policy:
    placementType: PickAll
  strategy:
    type: External
