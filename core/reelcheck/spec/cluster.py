"""The part of an Evaluation that shapes its own Ray cluster. A run without one ignores it."""

from typing import Annotated, Literal

from pydantic import Field

from reelcheck.base import SpecSchema

LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
NAME = rf"{LABEL}(\.{LABEL})*"
# Any other variable on a node, such as the store's key, could be sent to a spec's own endpoint.
KEY_PREFIX = "REELCHECK_KEY_"
_KEY_VARIABLE = rf"^((GEMINI|GOOGLE|ANTHROPIC|OPENAI)_API_KEY|HF_TOKEN|{KEY_PREFIX}[A-Z0-9_]+)$"

ObjectName = Annotated[str, Field(pattern=f"^{NAME}$", max_length=253)]
Memory = Annotated[str, Field(pattern=r"^[1-9][0-9]*(\.[0-9]+)?[MGT]i?$", max_length=16)]
LabelValue = Annotated[
    str, Field(pattern="^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$", max_length=63)
]


class Toleration(SpecSchema):
    key: str | None = Field(default=None, max_length=317)
    """The taint's key. Without one, `Exists` tolerates every taint."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """`Exists` matches any value."""
    value: LabelValue | None = None
    """The taint's value, for `Equal`."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. By default, all."""
    toleration_seconds: int | None = Field(default=None, ge=0)
    """How long a `NoExecute` taint is borne."""


class Pods(SpecSchema):
    cpus: int = Field(default=4, ge=1, le=1024)
    """Cores for each pod."""
    memory: Memory = "8Gi"
    """Memory for each pod, such as 16Gi."""
    disk: Memory | None = None
    """Scratch space to reserve for each pod, for downloads. Videos may take half of it."""
    node_selector: dict[str, LabelValue] = Field(default={}, max_length=32)
    """Labels that the pods' nodes must have."""
    tolerations: list[Toleration] = Field(default=[], max_length=32)
    """Taints that the pods may ignore."""


class Head(Pods):
    cpus: int = Field(default=2, ge=1, le=1024)
    """Cores for the pod."""


class CpuWorkers(Pods):
    replicas: int | None = Field(default=None, ge=1, le=10_000)
    """The number of pods. By default, one for every two of `workers.max`."""


class GpuWorkers(Pods):
    memory: Memory = "48Gi"
    """Memory for each pod, such as 64Gi."""
    gpus: int = Field(default=1, ge=1, le=1024)
    """GPUs for each pod."""


class Key(SpecSchema):
    name: str = Field(pattern=_KEY_VARIABLE, max_length=128)
    """The variable: a vendor's usual one, HF_TOKEN, or a name that starts with REELCHECK_KEY_."""
    secret: ObjectName
    """A Secret of this namespace."""
    key: str | None = Field(default=None, pattern="^[-._A-Za-z0-9]+$", max_length=253)
    """The key within the Secret. By default, the variable's name."""


class Cluster(SpecSchema):
    head: Head = Head()
    """The pod that plans the run, drives it and checks it."""
    cpu_workers: CpuWorkers = CpuWorkers()
    """The pods that decode video and call APIs."""
    gpu_workers: GpuWorkers = GpuWorkers()
    """The pods that hold open models. They get no GPU if `workers.gpus` is 0."""
    volumes: list[ObjectName] = Field(default=[], max_length=16)
    """Volume claims of this namespace. Each is mounted read-only at /mnt/NAME in every pod."""
    model_cache: ObjectName | None = None
    """A volume claim in which the GPU workers keep what they download from the Hub."""
    keys: list[Key] = Field(default=[], max_length=32)
    """API keys and the Hugging Face token, by reference."""
    queue: str | None = Field(default=None, pattern=f"^{NAME}$", max_length=63)
    """A Kueue LocalQueue to wait in."""
