from functools import cache

import pytest


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a family's tiny model, built once. Copy it before changing it."""
    from tests.support.tiny_models import build_tiny_model

    return cache(lambda family: build_tiny_model(family, tmp_path_factory.mktemp(family)))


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


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """On a busy machine, threads spend longer waiting for each other than on tiny tensors."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
