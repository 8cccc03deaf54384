"""Keeps the import paths of release 0.1 working for the public types that have moved since.

`reelcheck/__init__.py` installs `ReleasedNames` as an import hook. An old path then gives the very
same objects as the new one, and nothing is imported until someone asks for it.
"""

from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# A released module, and those that hold its names. All are under `reelcheck`.
_MOVED = {
    "comparison.schema": "results.comparison",
    "reliability.aurc": "stats.aurc",
    "reliability.decision": "results.decision",
    "reliability.responses": "reliability.responses",
    "report.official_schema": "results.benchmark",
    "report.routing_schema": "results.routing",
    "report.schema": "results.report",
    "routing.parser": "calls.parser",
    "schema": "base",
    "spec": "spec.evaluation spec.dataset spec.protocol spec.target_check",
    "spec_analysis": "spec.analysis",
    "spec_cluster": "spec.cluster",
    "spec_models": "spec.models",
    "studies.schema": "results.studies",
    "tables": "files.tables files.rows files.headers",
}
# A class, and the name that it was released under.
_RENAMED = {
    "ModelSetup": "Setup",
    "QuestionInfo": "Subject",
    "RunMetadata": "Origin",
    "Schema": "Shape",
    "SpecSchema": "Setting",
}


class ReleasedNames(Loader):
    """Finds and loads the modules in `_MOVED`. One that still exists is loaded as usual first."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package != "reelcheck" or rest not in _MOVED:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader_state, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (usual_loader := module.__spec__.loader_state):
            usual_loader.exec_module(module)
        for source in _MOVED[module.__name__.partition(".")[2]].split():
            for name, value in list(vars(import_module(f"reelcheck.{source}")).items()):
                if not name.startswith("_"):
                    vars(module).setdefault(name, value)
                    vars(module).setdefault(_RENAMED.get(name, name), value)
