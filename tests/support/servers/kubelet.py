"""What a kubelet would make of a pod: its variables, or why it cannot start."""

import os
import re
from base64 import b64decode

# Not a pod's own: they find the programs and the model cache, and keep boto3 on this machine.
_OF_THE_MACHINE = ("PATH", "PYTHONPATH", "HF_", "AWS_EC2_METADATA_DISABLED", "SSL_", "LD_")


class CannotStartError(Exception):
    def __init__(self, reason, message):
        self.waiting = {"reason": reason, "message": message}


def environment_of(plane, namespace, container):
    if not container["image"].startswith(("reelcheck-operator:", "reelcheck-worker:")):
        raise CannotStartError("ErrImagePull", f'failed to pull image "{container["image"]}"')
    variables = {}
    for item in container.get("env", ()):
        if reference := item.get("valueFrom", {}).get("secretKeyRef"):
            variables[item["name"]] = _secret(plane, namespace, reference["name"], reference["key"])
        else:
            variables[item["name"]] = re.sub(
                r"\$\$|\$\((\w+)\)",
                lambda found: variables.get(found[1], found[0]) if found[1] else "$",
                item.get("value", ""),
            )
    return {k: v for k, v in os.environ.items() if k.startswith(_OF_THE_MACHINE)} | variables


def _secret(plane, namespace, name, key):
    response = plane.http.get(f"/api/v1/namespaces/{namespace}/secrets/{name}")
    if not response.is_success or key not in response.json()["data"]:
        raise CannotStartError("CreateContainerConfigError", f'secret "{name}" not found')
    return b64decode(response.json()["data"][key]).decode()
