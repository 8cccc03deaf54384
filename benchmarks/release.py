"""The code of release 0.1.0, which a benchmark runs beside today's with the same dependencies."""

import os
import subprocess
from pathlib import Path

COMMIT = "cbe09f4"
_PACKAGE_FOLDERS = ("core", "cli", "ray_jobs", "operator")


def release_environment(folder: Path) -> dict[str, str]:
    """Unpack the release into `folder`, and return the variables under which Python imports it."""
    checkout = Path(__file__).parents[1]
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=checkout)
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / name) for name in _PACKAGE_FOLDERS)}
