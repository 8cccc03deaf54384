"""Has release 0.1 write a store with faulty and truncated replies, as it took them.

The committed archive is never written again. From the repository's root, with that release
unpacked in RELEASE: python -m tests.compat.make_faults_archive RELEASE ARCHIVE
"""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from tests.compat.make_archive import pack
from tests.compat.make_rerun_archive import CHECK, FEW_FRAMES, TABLE, write
from tests.compat.released import Archived, serve_inputs
from tests.conftest import VENDORS_PORT
from tests.support.clips import write_clip
from tests.support.evaluations import question
from tests.support.scripts import CLAUDE, GEMINI, SERVED, thing
from tests.support.servers.hub import Hub
from tests.support.servers.vendors import Answer, Vendors, Verbatim

REASONS = {
    "gemini": ("OTHER", "PUP_LIMITED_DISABLED"),
    "anthropic": ("pause_turn", "tool_use"),
    "openai": ("aborted", "insufficient_system_resource"),
}
NO_TOKEN = {"message": {"content": ""}, "finish_reason": "stop", "logprobs": {"content": []}}


def script(call):
    """Things 0 to 2 get faults, 3 a refusal, 4 a truncated reply and 5 the right answer."""
    if call.body.get("logprobs"):
        return Verbatim(200, {"choices": [NO_TOKEN]}) if thing(call) < 3 else "Answer: C"
    faults = [Answer(""), *(Answer("", reason) for reason in REASONS[call.vendor])]
    return [*faults, Answer("", "refused"), Answer("So", "truncated"), "Answer: C"][thing(call)]


def specs():
    for model in (GEMINI, CLAUDE, SERVED):
        role = model | FEW_FRAMES | {"maxOutputTokens": 100}
        primary = role | {"samples": 2, "perturb": False}
        yield model["provider"], {"routing": {"primary": primary, "resolver": role}}
    member = SERVED | {"name": "ours", "frameSize": 32}
    yield "panel", {"panel": {"models": [member], "views": {"base": 2, "reversed": 2}}}


def main():
    release, archive = (Path(argument).absolute() for argument in sys.argv[1:])
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as monkeypatch,
        Hub() as hub,
        Vendors(VENDORS_PORT) as vendors,
    ):
        os.chdir(folder)
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        write("dataset/questions.json", [question(number, number % 4) for number in range(6)])
        for video in range(4):
            write_clip(Path(f"dataset/v{video}.mp4"), seed=video)
        serve_inputs(Path(folder), hub, monkeypatch)
        vendors.script = script
        code = os.pathsep.join(str(release / part) for part in ("core", "cli", "ray_jobs"))
        settings = {"PYTHONPATH": code, "HF_ENDPOINT": hub.url, "HF_HOME": f"{folder}/home"}
        settings["HF_HUB_DISABLE_TELEMETRY"] = "1"
        for name, spec in specs():
            usual = {"dataset": TABLE, "targetCheck": CHECK, "report": {"thumbnails": 0}}
            write(f"specs/{name}.json", usual | spec)
            write("spec.json", Archived.named(Path(folder), name).document())
            command = [sys.executable, "-c", "from reelcheck_cli.main import main; main()"]
            command += ["run", "spec.json", "--store", "store"]
            subprocess.run(command, env=os.environ | vendors.environment | settings, check=True)
        pack(archive, ["store", "specs", "dataset"])


if __name__ == "__main__":
    main()
