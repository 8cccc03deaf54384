import os
import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(Path(__file__).parents[2] / "scripts" / "install.py")


@pytest.mark.slow
def test_uv_looks_for_packages_where_pip_would(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = https://overridden.invalid\ncert = /ca.pem\n"
        "[install]\nfind-links =\n  /a\n  /b\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.invalid/simple?a=b")
    variables = SCRIPT["uv_variables"](SCRIPT["pip_settings"]())
    assert variables["UV_DEFAULT_INDEX"] == "https://mirror.invalid/simple?a=b"
    assert (variables["SSL_CERT_FILE"], variables["UV_FIND_LINKS"]) == ("/ca.pem", "/a,/b")
