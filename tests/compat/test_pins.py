"""The parts from which keys are made, as the release computed them."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from reelcheck.datasets.split import Member, assign_sides
from reelcheck.models.families import supported_model_types
from reelcheck.planning.checkpoints import Checkpoint, CheckpointPart
from reelcheck.planning.folder_digests import FolderDigests
from reelcheck.planning.pin_models import pin_model
from reelcheck.runs.questions import Clip
from reelcheck.spec.models import PanelModel
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.video.types import Window

FOLDER = CheckpointPart("/m", "main", files=("/m/config.json", "/m/model.safetensors"))
ADAPTER = CheckpointPart("org/lora", "main", commit="a" * 40)


@pytest.mark.parametrize(
    ("adapter", "remote_code", "key"),
    [
        (None, False, "7a4dee19af67e7b58bd997503e0daf60af526d37c4e926f52d665622dd9c1686"),
        (ADAPTER, False, "0a033ee3d6226c8248b1dc433368d10d10a029b5fa17467dee5418ac8036b12a"),
        (None, True, "e430efa3a108c8edb06c7d240b78b7220dcba90f9051804dd3f946b00a522d8d"),
    ],
)
@pytest.mark.parametrize("family", sorted(supported_model_types()))
def test_a_models_key(adapter, remote_code, key, family, tmp_path):
    files = [
        SimpleNamespace(location=at, checksum=str(n) * 64) for n, at in enumerate(FOLDER.files)
    ]
    model = PanelModel(name="m", model="/m", trustRemoteCode=remote_code)
    checkpoint = Checkpoint("/m", replace(FOLDER, config={"model_type": family}), adapter)
    namespace = Namespace(open_store(str(tmp_path)), "default")
    folders = FolderDigests(namespace, namespace.history("trial"))
    kept = pin_model("m", model, checkpoint, files, "bfloat16", folders).key == key
    assert kept == (family != "internvl")  # the release normalised its frames wrongly


@pytest.mark.parametrize(
    ("window", "key"),
    [
        (Window(), "12558f4622ab5d8a7da09581312bd260b8dfca95f9f506bec5d66d026e4c45d5"),
        (Window(1.5, 3.0), "fd4193e7f0d7f696fa342d1d3e586bda52b8b663a83f2fe7f5304f7a1ec4721f"),
        (Window(end_frame=7), "b2781ddf9e6b7b611065ee178121ac34e0b0de2513a976e96f27a2e246f6c3e7"),
    ],
)
def test_a_clips_key(window, key):
    assert Clip("c" * 64, window).key == key


def test_the_split():
    members = [Member(f"v{n}", "ab"[n % 2] if n > 9 else None) for n in range(24)]
    sides = assign_sides(members, salt="reelcheck", pilot_fraction=0.5, source="")
    pilot = [n for n in range(24) if sides[f"v{n}"] == "pilot"]
    assert pilot == [4, 6, 7, 8, 9, 10, 13, 14, 15, 16, 21, 22]
