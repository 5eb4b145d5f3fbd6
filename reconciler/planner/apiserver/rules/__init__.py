"""The API server's common rules across fields, by the name of the Go type that each is for.

A rule sees only values that fit their schema, without nulls.
"""

from reconciler.planner.apiserver.rules import common, controllers, networking, objects, pods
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
    "DeploymentSpec": controllers.deployment,
    "DaemonSetSpec": controllers.long_running,
    "StatefulSetSpec": controllers.long_running,
    "ReplicaSetSpec": controllers.long_running,
    "DeploymentStrategy": controllers.update_strategy,
    "StatefulSetUpdateStrategy": controllers.update_strategy,
    "RollingUpdateDeployment": controllers.rolling_deployment,
    "JobSpec": controllers.job,
    "HorizontalPodAutoscalerSpec": controllers.autoscaler,
    "MetricSpec": controllers.metric,
    "MetricTarget": controllers.metric_target,
    "PodDisruptionBudgetSpec": controllers.disruption_budget,
    "ServiceSpec": networking.service,
    "IngressSpec": networking.ingress,
    "HTTPIngressPath": networking.ingress_path,
    "IngressBackend": networking.ingress_backend,
    "ServiceBackendPort": networking.backend_port,
    "NetworkPolicyPeer": networking.policy_peer,
    "Secret": objects.secret,
    "ConfigMap": objects.config_map,
    "PersistentVolumeClaimSpec": objects.volume_claim,
    "Role": objects.role,
    "ClusterRole": objects.role,
    "RoleBinding": objects.role_binding,
    "ClusterRoleBinding": objects.role_binding,
    "CustomResourceDefinitionSpec": objects.definition,
}
