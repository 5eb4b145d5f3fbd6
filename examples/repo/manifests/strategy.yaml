# Staging, then canary, then, after an approval, prod.
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateStrategy
metadata:
  name: rings
spec:
  stages:
  - name: staging
    labelSelector:
      matchLabels:
        env: staging
    afterStageTasks:
    - type: TimedWait
      waitTime: 5s
  - name: canary
    labelSelector:
      matchLabels:
        env: canary
    sortingLabelKey: order
    maxConcurrency: 2
    afterStageTasks:
    - type: Approval
  - name: prod
    labelSelector:
      matchLabels:
        env: prod
    sortingLabelKey: order
    maxConcurrency: 2
