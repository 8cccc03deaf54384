"""What an Evaluation may read and run in a cluster, where it has the workers' rights."""

import re
from pathlib import Path

from pydantic import Field

from reelcheck.base import Schema
from reelcheck.errors import InputError
from reelcheck.files import s3
from reelcheck.spec.cluster import KEY_PREFIX
from reelcheck.spec.models import ModelSource


class Permissions(Schema):
    """The limits that the cluster's administrator sets. The command line has none."""

    store: str
    folders: list[str] = Field(default_factory=list)
    remote_code: bool = False

    def require_location(self, location: str) -> None:
        """Raise `InputError` unless a spec may read this path or URI."""
        if location.startswith("hf://"):
            return
        if s3.is_s3(location):
            store = "/+".join(map(re.escape, filter(None, self.store.split("/"))))
            kept = rf"{store}/+[^/]+/+(runs|records|checksums)(/|$)"
            if re.match(kept, location) or {"..", "."} & set(location.split("/")):
                raise InputError(f"{location}: may lie inside the store, which no spec may read")
        elif not Path(location).is_absolute() or not any(
            Path(location).resolve().is_relative_to(Path(folder).resolve())
            for folder in self.folders
        ):
            allowed = "".join(f", or under {folder}" for folder in self.folders)
            raise InputError(
                f"{location}: in a cluster, files must be in S3 or on the Hub{allowed}"
            )

    def require_model(self, model: ModelSource) -> None:
        """Raise `InputError` unless a spec may use this model's files, key and code."""
        if model.api_key_env and not model.api_key_env.startswith(KEY_PREFIX):
            raise InputError(f"in a cluster, apiKeyEnv must start with {KEY_PREFIX}")
        if model.is_location:
            self.require_location(model.model)
        if model.trust_remote_code and not self.remote_code:
            raise InputError("trustRemoteCode needs the consent of the operator's administrator")
        if model.trust_remote_code and not (
            model.is_location or re.fullmatch("[0-9a-f]{40}", model.revision)
        ):
            raise InputError("trustRemoteCode needs a full commit as the revision")
