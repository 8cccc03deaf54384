import subprocess
import sys
from pathlib import Path

import pytest

from charts.schemas.crd import DEFINITIONS

ROOT = Path(__file__).resolve().parents[3]
CRD = "-m charts.schemas.crd"
GENERATED = {
    **{f"charts/reelcheck/crds/{plural}.yaml": f"{CRD} {plural}" for plural in DEFINITIONS},
    "docs/reference/fields.md": "-m charts.schemas.reference",
    "charts/reelcheck/dashboards/reelcheck.json": "charts/dashboard.py",
}


@pytest.mark.parametrize("path", GENERATED)
@pytest.mark.slow
def test_generated_files_are_up_to_date(path):
    command = [sys.executable, *GENERATED[path].split()]
    generated = subprocess.check_output(command, text=True, cwd=ROOT)
    assert (ROOT / path).read_text() == generated, "run `make generated`"


@pytest.mark.parametrize("plural", DEFINITIONS)
def test_kubectl_explain_has_words_for_every_field(plural):
    def undescribed(schema):
        for name, field in schema.get("properties", {}).items():
            yield from [name] if name != "metadata" and not field.get("description") else []
            for part in (field, field.get("items", {}), field.get("additionalProperties", {})):
                yield from undescribed(part) if name != "metadata" else []

    (version,) = DEFINITIONS[plural]()["spec"]["versions"]
    assert not list(undescribed(version["schema"]["openAPIV3Schema"]))
