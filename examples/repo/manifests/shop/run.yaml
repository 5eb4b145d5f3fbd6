# In Initialize the hub only plans the run. Run starts it.
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateRun
metadata:
  name: shop-1-0
spec:
  placementName: shop
  stagedRolloutStrategyName: rings
  state: Initialize
