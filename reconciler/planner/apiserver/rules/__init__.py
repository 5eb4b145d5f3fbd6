"""The API server's common rules across fields, by the name of the Go type that each is for.

A rule sees only values that fit their schema, without nulls.
"""

from reconciler.planner.apiserver.rules import common, objects, pods
from reconciler.planner.apiserver.structure import Rule

RULES: dict[str, Rule] = {
    "ObjectMeta": common.object_meta,
    "LabelSelector": common.label_selector,
    "Pod": pods.pod,
    "PodSpec": pods.pod_spec,
    "Container": pods.container,
    "ResourceRequirements": pods.resources,
    "EnvVar": pods.env_var,
    "EnvVarSource": pods.env_var_source,
    "EnvFromSource": pods.env_from_source,
    "Probe": pods.probe,
    "LifecycleHandler": pods.lifecycle_handler,
    "Volume": pods.volume,
    "SecurityContext": pods.security_context,
    "Toleration": pods.toleration,
    "NodeSelectorRequirement": pods.node_requirement,
    "DeploymentSpec": pods.deployment,
    "DaemonSetSpec": pods.long_running,
    "StatefulSetSpec": pods.long_running,
    "ReplicaSetSpec": pods.long_running,
    "DeploymentStrategy": pods.update_strategy,
    "StatefulSetUpdateStrategy": pods.update_strategy,
    "RollingUpdateDeployment": pods.rolling_deployment,
    "JobSpec": pods.job,
    "HorizontalPodAutoscalerSpec": pods.autoscaler,
    "MetricSpec": pods.metric,
    "MetricTarget": pods.metric_target,
    "PodDisruptionBudgetSpec": pods.disruption_budget,
    "ServiceSpec": objects.service,
    "IngressSpec": objects.ingress,
    "HTTPIngressPath": objects.ingress_path,
    "IngressBackend": objects.ingress_backend,
    "ServiceBackendPort": objects.backend_port,
    "NetworkPolicyPeer": objects.policy_peer,
    "Secret": objects.secret,
    "ConfigMap": objects.config_map,
    "PersistentVolumeClaimSpec": objects.volume_claim,
    "Role": objects.role,
    "ClusterRole": objects.role,
    "RoleBinding": objects.role_binding,
    "ClusterRoleBinding": objects.role_binding,
    "CustomResourceDefinitionSpec": objects.definition,
}
