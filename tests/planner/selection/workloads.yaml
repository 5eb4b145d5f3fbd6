# Spellings that the API server normalises, and fields that it defaults.
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, annotations: {}, labels: {app: a}, creationTimestamp: null}
spec:
  replicas: 0
  selector: {matchLabels: {app: a}, matchExpressions: []}
  strategy: {}
  paused: false
  template:
    metadata: {labels: {app: a}, annotations: null, creationTimestamp: null}
    spec:
      serviceAccount: old
      nodeSelector: {}
      affinity: {}
      tolerations: [{key: a, operator: Equal, value: "", effect: NoSchedule}, {operator: Exists}]
      imagePullSecrets: []
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsUser: 0, fsGroup: 0, sysctls: []}
      terminationGracePeriodSeconds: 0
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}]
      initContainers: [{name: i, image: "busybox@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", resources: {limits: {}, requests: {}}}]
      containers:
      - name: a
        image: localhost:5000/a
        args: ["", "x"]
        env:
        - {name: E, value: ""}
        - {name: M, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
        - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}
        - {name: P, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: S, valueFrom: {secretKeyRef: {name: s, key: k, optional: false}}}
        envFrom: [{configMapRef: {name: c}, prefix: ""}]
        ports: [{containerPort: 53, protocol: UDP, name: u}, {containerPort: 53, name: t}]
        resources: {limits: {cpu: 1, memory: 1024Mi, ephemeral-storage: 1.5Gi}, requests: {cpu: 0.25, memory: "129e6", ephemeral-storage: "1000000"}}
        livenessProbe: {grpc: {port: 90}, initialDelaySeconds: 0}
        readinessProbe: {httpGet: {port: t, httpHeaders: []}, timeoutSeconds: 0}
        lifecycle: {preStop: {httpGet: {port: 80}}}
        volumeMounts: [{name: t, mountPath: /t, readOnly: false, subPath: ""}]
      volumes:
      - {name: t, emptyDir: {sizeLimit: 0.5Gi, medium: ""}}
      - {name: h, hostPath: {path: /x}}
      - {name: h2, hostPath: {path: /x, type: ""}}
      - {name: d, downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.labels}}]}}
      - {name: p, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.name}}]}}]}}
      - {name: e, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
      - {name: c, csi: {driver: x.io}}
      - {name: v, persistentVolumeClaim: {claimName: x, readOnly: false}}
status: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: s}
spec:
  serviceName: ""
  selector: {matchLabels: {app: a}}
  updateStrategy: {type: RollingUpdate}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:1"}]}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 2048Mi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: d}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {hostNetwork: true, containers: [{name: a, image: "a:1", ports: [{containerPort: 80}]}]}}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: a}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: noselector}
spec: {clusterIP: None, selector: {}, ports: [{port: 80, targetPort: 0}]}
---
apiVersion: v1
kind: Service
metadata: {name: lb}
spec: {type: LoadBalancer, clusterIP: "", externalTrafficPolicy: Local, sessionAffinity: ClientIP, loadBalancerIP: "", selector: {app: a}, ports: [{port: 80, nodePort: null, name: ""}]}
---
apiVersion: v1
kind: Service
metadata: {name: ext}
spec: {type: ExternalName, externalName: example.com}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: two}
spec:
  maxReplicas: 3
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
  metrics:
  - {type: Pods, pods: {metric: {name: q}, target: {type: AverageValue, averageValue: 1000}}}
  - {type: External, external: {metric: {name: q}, target: {type: Value, value: 30}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: c}
spec: {schedule: "* * * * *", jobTemplate: {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: j}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: p}
spec: {maxUnavailable: 0, selector: {}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: np}
spec: {podSelector: {matchLabels: {}}, ingress: [{}], egress: []}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: i}
spec: {tls: [], rules: [{host: "", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: l}
spec: {limits: [{type: Container, max: {cpu: 2}, default: {memory: 0.5Gi}, maxLimitRequestRatio: {cpu: 10}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q}
spec: {hard: {pods: 10, requests.cpu: 1000m, limits.cpu: 1.125, limits.memory: 1.1Gi, requests.memory: 1025Ki, services: "1e3", secrets: 0, requests.storage: 1.5G}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pvc}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: c}
immutable: false
data: {a: "", limits: "0.5"}
---
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData: {a: "", b: x}
data: {}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sa}
secrets: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: r}
roleRef: {apiGroup: "", kind: Role, name: r}
subjects: [{kind: ServiceAccount, name: sa, apiGroup: "", namespace: shop}, {kind: Group, name: g, apiGroup: ""}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: r}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cr, namespace: shop}
rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: []}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: pc}
value: 0
globalDefault: false
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: sc}
provisioner: x.io/y
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ws.x.io, creationTimestamp: null}
spec:
  group: x.io
  preserveUnknownFields: false
  scope: Namespaced
  names: {kind: W, plural: ws, shortNames: []}
  versions:
  - {name: v1, served: true, storage: true, deprecated: false, additionalPrinterColumns: [{name: A, type: string, jsonPath: .a, priority: 0, description: ""}], subresources: {}, schema: {openAPIV3Schema: {type: object, description: "", required: [], properties: {description: {type: string, default: "", nullable: false}, nullable: {type: integer, minimum: 0, default: 0}, m: {type: object, properties: {}, default: {a: ""}, x-kubernetes-preserve-unknown-fields: true}}}}}
