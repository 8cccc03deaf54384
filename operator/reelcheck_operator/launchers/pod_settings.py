"""The administrator's settings for every Ray pod, which the chart passes as JSON."""

from typing import Any

from pydantic import Field

from reelcheck.base import SpecSchema

_STORE_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


class PodSettings(SpecSchema):
    image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[str] = Field(default=[])
    ray_version: str
    service_account: str
    env: list[dict[str, Any]] = Field(default=[])
    pod_security_context: dict[str, Any]
    gpu_resource: str = "nvidia.com/gpu"
    gpu_runtime_class: str = ""
    volume_root: str = "/mnt"
    store_secret: str = ""
    """Empty for workload identity."""
    namespace_store_secrets: dict[str, str] = Field(default={})
    operator_secrets: list[str] = Field(default=[])

    def environment(self, namespace: str) -> list[dict[str, Any]]:
        """Return the variables of a pod in this namespace, with its keys to the store."""
        secret = self.namespace_store_secrets.get(namespace, self.store_secret)
        return [*self.env, *(from_secret(name, secret, name) for name in _STORE_KEYS if secret)]

    @property
    def reserved_secrets(self) -> set[str]:
        """The administrator's Secrets, which no spec may name."""
        references = (item.get("valueFrom", {}).get("secretKeyRef", {}) for item in self.env)
        return {
            self.store_secret,
            *self.namespace_store_secrets.values(),
            *self.operator_secrets,
            *self.image_pull_secrets,
            *(reference.get("name", "") for reference in references),
        }


def from_secret(variable: str, secret: str, key: str) -> dict[str, Any]:
    """Return an environment variable whose value Kubernetes reads from a Secret."""
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
