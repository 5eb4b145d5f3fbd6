"""What the API server asks of single fields beyond their schema, by the name of the Go type."""

from reconciler.api.meta import Json


def _one_of(choices: str) -> Json:
    return {"enum": choices.split()}


def _between(lowest: int, highest: int = 2**31 - 1) -> Json:
    return {"minimum": lowest, "maximum": highest}


def _form(name: str) -> Json:
    return {"format": name}


def _all(fields: str, keywords: Json) -> dict[str, Json]:
    return dict.fromkeys(fields.split(), keywords)


_COUNT, _POSITIVE, _NOT_EMPTY = {"minimum": 0}, {"minimum": 1}, {"minItems": 1}
_ID, _MODE, _PORT, _OPTIONAL_PORT = _between(0), _between(0, 0o777), _between(1, 65535), _between(0, 65535)
_DNS_LABEL, _SUBDOMAIN, _SHARE = _form("dns-label"), _form("subdomain"), _form("count-or-percent")
_PROTOCOL = _one_of("TCP UDP SCTP")
_ACCESS_MODES = _one_of("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod")
_VOLUME_MODE = _one_of("Filesystem Block")
_PROFILE = {"type": _one_of("RuntimeDefault Localhost Unconfined")}
_KEY_SELECTOR = {"name": _SUBDOMAIN, "key": _form("data-key")}
_WEBHOOK = {
    "failurePolicy": _one_of("Fail Ignore"),
    "matchPolicy": _one_of("Exact Equivalent"),
    "sideEffects": _one_of("None NoneOnDryRun"),
    "timeoutSeconds": _between(1, 30),
}

FIELDS: dict[str, dict[str, Json]] = {
    "PodSpec": {
        "containers": _NOT_EMPTY,
        "restartPolicy": _one_of("Always OnFailure Never"),
        "dnsPolicy": _one_of("ClusterFirst ClusterFirstWithHostNet Default None"),
        "activeDeadlineSeconds": _POSITIVE,
        **_all("serviceAccountName priorityClassName runtimeClassName nodeName", _SUBDOMAIN),
        **_all("hostname subdomain", _DNS_LABEL),
    },
    "Container": {
        "name": _DNS_LABEL,
        "imagePullPolicy": _one_of("Always IfNotPresent Never"),
        "terminationMessagePolicy": _one_of("File FallbackToLogsOnError"),
    },
    "ContainerPort": {
        "name": _form("port-name"),
        "containerPort": _PORT,
        "hostPort": _OPTIONAL_PORT,
        "protocol": _PROTOCOL,
    },
    "EnvVar": {"name": _form("env-name")},
    "ConfigMapKeySelector": _KEY_SELECTOR,
    "SecretKeySelector": _KEY_SELECTOR,
    "ConfigMapEnvSource": {"name": _SUBDOMAIN},
    "SecretEnvSource": {"name": _SUBDOMAIN},
    "Probe": _all("initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold", _COUNT),
    "HTTPGetAction": {"port": _form("port"), "scheme": _one_of("HTTP HTTPS")},
    "TCPSocketAction": {"port": _form("port")},
    "GRPCAction": {"port": _PORT},
    "ExecAction": {"command": _NOT_EMPTY},
    "SecurityContext": _all("runAsUser runAsGroup", _ID),
    "PodSecurityContext": {
        **_all("runAsUser runAsGroup fsGroup", _ID),
        "fsGroupChangePolicy": _one_of("Always OnRootMismatch"),
    },
    "SeccompProfile": _PROFILE,
    "AppArmorProfile": _PROFILE,
    "Volume": {"name": _DNS_LABEL},
    "VolumeMount": {
        **_all("subPath subPathExpr", _form("relative-path")),
        "mountPropagation": _one_of("None HostToContainer Bidirectional"),
    },
    "KeyToPath": {"path": _form("relative-path"), "mode": _MODE},
    **{f"{name}VolumeSource": {"defaultMode": _MODE} for name in ("ConfigMap", "Secret", "Projected", "DownwardAPI")},
    "HostPathVolumeSource": {
        "type": _one_of("DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice")
    },
    "HostAlias": {"ip": _form("ip")},
    "Toleration": {
        "key": _form("label-key"),
        "value": _form("label-value"),
        "effect": _one_of("NoSchedule PreferNoSchedule NoExecute"),
    },
    "NodeSelector": {"nodeSelectorTerms": _NOT_EMPTY},
    "NodeSelectorRequirement": {"key": _form("label-key"), "operator": _one_of("In NotIn Exists DoesNotExist Gt Lt")},
    "PreferredSchedulingTerm": {"weight": _between(1, 100)},
    "WeightedPodAffinityTerm": {"weight": _between(1, 100)},
    "PodAffinityTerm": {"topologyKey": _form("label-key")},
    "TopologySpreadConstraint": {"maxSkew": _POSITIVE, "whenUnsatisfiable": _one_of("DoNotSchedule ScheduleAnyway")},
    "DeploymentSpec": _all("replicas minReadySeconds revisionHistoryLimit progressDeadlineSeconds", _COUNT),
    "DeploymentStrategy": {"type": _one_of("RollingUpdate Recreate")},
    "RollingUpdateDeployment": _all("maxSurge maxUnavailable", _SHARE),
    "ReplicaSetSpec": _all("replicas minReadySeconds", _COUNT),
    "DaemonSetSpec": _all("minReadySeconds revisionHistoryLimit", _COUNT),
    "DaemonSetUpdateStrategy": {"type": _one_of("RollingUpdate OnDelete")},
    "RollingUpdateDaemonSet": _all("maxSurge maxUnavailable", _SHARE),
    "StatefulSetSpec": {
        **_all("replicas minReadySeconds", _COUNT),
        "serviceName": _DNS_LABEL,
        "podManagementPolicy": _one_of("OrderedReady Parallel"),
    },
    "RollingUpdateStatefulSetStrategy": {"partition": _COUNT},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": _all("whenDeleted whenScaled", _one_of("Retain Delete")),
    "JobSpec": {
        **_all("parallelism completions backoffLimit activeDeadlineSeconds ttlSecondsAfterFinished", _COUNT),
        "completionMode": _one_of("NonIndexed Indexed"),
    },
    "CronJobSpec": {
        **_all("startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit", _COUNT),
        "schedule": _form("schedule"),
        "concurrencyPolicy": _one_of("Allow Forbid Replace"),
    },
    "HorizontalPodAutoscalerSpec": _all("maxReplicas targetCPUUtilizationPercentage", _POSITIVE)
    | {"minReplicas": _COUNT},
    "MetricSpec": {"type": _one_of("Resource ContainerResource Pods Object External")},
    "MetricTarget": {"type": _one_of("Utilization Value AverageValue"), "averageUtilization": _POSITIVE},
    "HPAScalingRules": {"stabilizationWindowSeconds": _between(0, 3600), "selectPolicy": _one_of("Max Min Disabled")},
    "HPAScalingPolicy": {"type": _one_of("Pods Percent"), "value": _POSITIVE, "periodSeconds": _between(1, 1800)},
    "PodDisruptionBudgetSpec": _all("minAvailable maxUnavailable", _SHARE),
    "ServiceSpec": {
        "type": _one_of("ClusterIP NodePort LoadBalancer ExternalName"),
        "clusterIP": _form("cluster-ip"),
        "externalIPs": _form("ip"),
        "loadBalancerSourceRanges": _form("cidr"),
        "sessionAffinity": _one_of("None ClientIP"),
        "ipFamilies": _one_of("IPv4 IPv6"),
        "ipFamilyPolicy": _one_of("SingleStack PreferDualStack RequireDualStack"),
        **_all("externalTrafficPolicy internalTrafficPolicy", _one_of("Cluster Local")),
    },
    "ServicePort": {
        "name": _DNS_LABEL,
        "port": _PORT,
        "targetPort": _form("target-port"),
        "nodePort": _OPTIONAL_PORT,
        "protocol": _PROTOCOL,
    },
    "IngressSpec": {"ingressClassName": _SUBDOMAIN},
    "IngressRule": {"host": _form("host")},
    "IngressTLS": {"hosts": _form("host"), "secretName": _SUBDOMAIN},
    "HTTPIngressRuleValue": {"paths": _NOT_EMPTY},
    "HTTPIngressPath": {"pathType": _one_of("Exact Prefix ImplementationSpecific")},
    "IngressServiceBackend": {"name": _DNS_LABEL},
    "ServiceBackendPort": {"name": _form("port-name"), "number": _OPTIONAL_PORT},
    "NetworkPolicySpec": {"policyTypes": _one_of("Ingress Egress")},
    "NetworkPolicyPort": {"port": _form("port"), "endPort": _PORT, "protocol": _PROTOCOL},
    "IPBlock": _all("cidr except", _form("cidr")),
    "PersistentVolumeClaimSpec": {
        "accessModes": _ACCESS_MODES,
        "volumeMode": _VOLUME_MODE,
        "storageClassName": _SUBDOMAIN,
    },
    "PersistentVolumeSpec": {
        "accessModes": _ACCESS_MODES,
        "volumeMode": _VOLUME_MODE,
        "persistentVolumeReclaimPolicy": _one_of("Retain Delete Recycle"),
    },
    "StorageClass": {
        "reclaimPolicy": _one_of("Retain Delete"),
        "volumeBindingMode": _one_of("Immediate WaitForFirstConsumer"),
    },
    "PriorityClass": {"preemptionPolicy": _one_of("PreemptLowerPriority Never")},
    "PolicyRule": {"verbs": _NOT_EMPTY},
    "RoleRef": {"apiGroup": _one_of("rbac.authorization.k8s.io"), "kind": _one_of("Role ClusterRole")},
    "Subject": {"kind": _one_of("ServiceAccount User Group")},
    "MutatingWebhook": _WEBHOOK,
    "ValidatingWebhook": _WEBHOOK,
    "CustomResourceDefinitionSpec": {"scope": _one_of("Namespaced Cluster"), "versions": _NOT_EMPTY},
    "CustomResourceDefinitionNames": _all("plural singular shortNames", _DNS_LABEL),
    "CustomResourceDefinitionVersion": {"name": _DNS_LABEL},
    "JSONSchemaProps": {"type": _one_of("object array string integer number boolean")},
}

# The schemas' `required` only tells which fields Go always writes. The server's validation differs for these.
REQUIRED = {
    **dict.fromkeys(("Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job", "CronJob", "Pod"), ("spec",)),
    **dict.fromkeys(("Service", "Ingress", "HorizontalPodAutoscaler", "PersistentVolume"), ("spec",)),
    **dict.fromkeys(("PersistentVolumeClaim", "PodTemplateSpec", "JobTemplateSpec"), ("spec",)),
    **dict.fromkeys(("ConfigMapKeySelector", "SecretKeySelector"), ("name",)),
    **dict.fromkeys(("ConfigMapEnvSource", "SecretEnvSource", "ConfigMapVolumeSource"), ("name",)),
    "Container": ("image",),
    "ExecAction": ("command",),
    "SecretVolumeSource": ("secretName",),
    "IngressServiceBackend": ("port",),
    "PersistentVolumeSpec": ("accessModes", "capacity"),
    "CustomResourceDefinitionVersion": ("schema",),
    "CustomResourceValidation": ("openAPIV3Schema",),
}
OPTIONAL = {
    "StatefulSetSpec": ("serviceName",),
    "HTTPHeader": ("value",),
    "Sysctl": ("value",),
    "SleepAction": ("seconds",),
    "PreferredSchedulingTerm": ("preference",),
    "PodFailurePolicy": ("rules",),
    "PodFailurePolicyRule": ("onPodConditions",),
    "PodFailurePolicyOnPodConditionsPattern": ("status",),
    "ISCSIVolumeSource": ("lun",),
    "ISCSIPersistentVolumeSource": ("lun",),
    "LimitRangeSpec": ("limits",),
    "NetworkPolicySpec": ("podSelector",),
    "EndpointSlice": ("endpoints",),
    "RoleRef": ("apiGroup",),
    "PriorityClass": ("value",),
    "CSIDriver": ("spec",),
    "TokenRequest": ("audience",),
    "CustomResourceDefinitionVersion": ("served", "storage"),
}
