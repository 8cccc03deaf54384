import shutil
from functools import cache

import pytest


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a type's tiny model, built once. Copy it before changing it."""
    from tests.support.tiny_architectures import ARCHITECTURES, build_tiny_architecture
    from tests.support.tiny_models import build_tiny_model

    def build(name):
        builder = build_tiny_architecture if name in ARCHITECTURES else build_tiny_model
        return builder(name, tmp_path_factory.mktemp(name))

    return cache(build)


@pytest.fixture(scope="session")
def load(checkpoint):
    from reelcheck.models.scorer import load_scorer
    from reelcheck.models.types import ScorerConfig

    def load(family, device="cpu", **settings):
        remote = family == "llava_onevision2"
        config = ScorerConfig(str(checkpoint(family)), trust_remote_code=remote, **settings)
        return load_scorer(config, device)

    return load


@pytest.fixture(scope="session")
def shared(load):
    """Like `load`, for tests that leave the scorer as it is."""
    return cache(load)


@pytest.fixture
def with_template(checkpoint, tmp_path):
    """Like `load`, with a function that edits the chat template."""
    from reelcheck.models.scorer import load_scorer
    from reelcheck.models.types import ScorerConfig

    def load(name, edit, **settings):
        path = (
            shutil.copytree(checkpoint(name), tmp_path, dirs_exist_ok=True) / "chat_template.jinja"
        )
        path.write_text(edit(path.read_text()))
        return load_scorer(ScorerConfig(str(tmp_path), **settings), "cpu")

    return load


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """On a busy machine, threads spend longer waiting for each other than on tiny tensors."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
