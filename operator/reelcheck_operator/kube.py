"""A small client for the Kubernetes API server, which works on plain JSON."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from kubernetes.client import ApiClient, ApiException
from urllib3.exceptions import HTTPError

from reelcheck.errors import ReelcheckError
from reelcheck.spec.evaluation import GROUP, VERSION

Body = dict[str, Any]

_TIMEOUT_SECONDS = 20
_PAGE = 100
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Resource:
    """A kind of Kubernetes object."""

    api_version: str
    kind: str
    plural: str

    def path(self, namespace: str | None, *rest: str) -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = ("namespaces", namespace) if namespace else ()
        return "/".join(("", root, self.api_version, *scope, self.plural, *rest))


EVALUATIONS = Resource(f"{GROUP}/{VERSION}", "Evaluation", "evaluations")
SCHEDULES = Resource(f"{GROUP}/{VERSION}", "ScheduledEvaluation", "scheduledevaluations")
RAY_JOBS = Resource("ray.io/v1", "RayJob", "rayjobs")
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
EVENTS = Resource("v1", "Event", "events")
PODS = Resource("v1", "Pod", "pods")

EVALUATION_LABEL = f"{GROUP}/evaluation"
FINALIZER = f"{GROUP}/store-paid-calls"


@dataclass(frozen=True)
class Owner:
    """The identity of one object. A later object with the same name has another uid."""

    namespace: str
    name: str
    uid: str

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> "Owner":
        metadata = body["metadata"]
        return cls(metadata["namespace"], metadata["name"], metadata["uid"])

    @classmethod
    def above(cls, body: Mapping[str, Any], resource: Resource) -> "Owner | None":
        """Return the object of this kind that owns `body`, if there is one."""
        metadata = body["metadata"]
        for owner in metadata.get("ownerReferences", ()):
            if (owner["apiVersion"], owner["kind"]) == (resource.api_version, resource.kind):
                return cls(metadata["namespace"], owner["name"], owner["uid"])
        return None

    def log_fields(self, **more: str | None) -> dict[str, str | None]:
        """Return the `extra` of a log line about this object."""
        return {"namespace": self.namespace, "object": self.name, **more}

    def reference(self, resource: Resource) -> Body:
        kind = {"apiVersion": resource.api_version, "kind": resource.kind}
        return kind | {"name": self.name, "uid": self.uid}

    def child_metadata(self, resource: Resource, name: str, **more: Mapping[str, str]) -> Body:
        """Return the metadata of a new object that this one, a `resource`, controls."""
        owners = [self.reference(resource) | {"controller": True}]
        return {"name": name, "namespace": self.namespace, "ownerReferences": owners, **more}


def true_conditions(status: Body) -> dict[str, Body]:
    """Return the conditions of any object's status that hold, by type."""
    return {item["type"]: item for item in status.get("conditions", ()) if item["status"] == "True"}


class KubernetesError(ReelcheckError):
    """A failed request. `code` is the HTTP status, or None if there was no answer."""

    reason = "KubernetesUnavailable"

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code

    @property
    def refused(self) -> bool:
        """Whether the server works, but a schema, a policy or RBAC forbids the request."""
        return self.code in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN)


class Kube:
    """The requests that the operator makes.

    The official client's typed APIs would take 20 MB, and much time, to build unused models.
    """

    def __init__(self, client: ApiClient) -> None:
        self._client = client

    def get(self, resource: Resource, namespace: str, name: str) -> Body | None:
        return self._call("GET", resource.path(namespace, name), HTTPStatus.NOT_FOUND)

    def read(self, resource: Resource, owner: Owner) -> Body | None:
        """Return the object, or None if it is replaced, or deleted and not held by us."""
        body = self.get(resource, owner.namespace, owner.name)
        if body is None or Owner.of(body) != owner:
            return None
        metadata = body["metadata"]
        alive = "deletionTimestamp" not in metadata or FINALIZER in metadata.get("finalizers", ())
        return body if alive else None

    def list(
        self,
        resource: Resource,
        namespace: str | None,
        labels: str = "",
        *,
        fields: str = "",
        whole: bool = True,
        cached: bool = False,
    ) -> Iterator[Body]:
        """Yield the objects that match the selectors; only their metadata unless `whole`.

        A `cached` list may lag. It spares the API server from reading all of the namespace's
        objects from etcd, and comes in one page.
        """
        query = {"resourceVersion": "0"} if cached else {"limit": str(_PAGE)}
        query |= {"labelSelector": labels, "fieldSelector": fields}
        accept = "application/json" if whole else _ONLY_METADATA
        while page := self._call("GET", resource.path(namespace), query=query, accept=accept):
            yield from page["items"] or ()
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def create(self, resource: Resource, body: Body) -> Body | None:
        """Create the object and return it, or return None if the name is taken."""
        path = resource.path(body["metadata"]["namespace"])
        body = {"apiVersion": resource.api_version, "kind": resource.kind} | body
        return self._call("POST", path, HTTPStatus.CONFLICT, body=body)

    def write_status(self, resource: Resource, body: Body, status: Body) -> bool:
        """Return False if the object changed meanwhile, as when two operators overlap."""
        path = resource.path(body["metadata"]["namespace"], body["metadata"]["name"], "status")
        expected = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
        return self._call("PUT", path, *expected, body=body | {"status": status}) is not None

    def patch(self, resource: Resource, namespace: str, name: str, changes: Body) -> bool:
        """Merge changes in. Return False if the object is gone, or has another version by now."""
        path, expected = resource.path(namespace, name), (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
        return self._call("PATCH", path, *expected, body=changes) is not None

    def delete(self, resource: Resource, target: Owner, *, dependents_first: bool = False) -> None:
        policy = "Foreground" if dependents_first else "Background"
        options = {"preconditions": {"uid": target.uid}, "propagationPolicy": policy}
        path = resource.path(target.namespace, target.name)
        self._call("DELETE", path, HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND, body=options)

    def _call(
        self,
        method: str,
        path: str,
        *expected: HTTPStatus,
        body: Body | None = None,
        query: Mapping[str, str] | None = None,
        accept: str = "application/json",
    ) -> Body | None:
        """Return the answer's JSON, or None for an `expected` status. Other errors are raised."""
        if method in ("POST", "PUT"):
            query = {"fieldValidation": "Strict"}  # or unknown fields are silently dropped
        sent = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = self._client.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": accept, "Content-Type": sent},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = self._client.call_api(*request, _request_timeout=_TIMEOUT_SECONDS)
            content = response.read()
        except (HTTPError, ApiException) as error:
            raise KubernetesError(f"the API server cannot be reached: {error}") from error
        if response.status in expected:
            return None
        is_json = "json" in response.getheader("Content-Type", "")
        answer: Body = json.loads(content) if is_json else {"message": response.reason}
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            message = f"the API server answered {response.status}: {answer.get('message')}"
            raise KubernetesError(message, response.status)
        return answer
