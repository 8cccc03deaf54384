import torch

from reelcheck.collect import gpus


def test_the_cuda_version_read_from_torchs_files_is_the_one_that_torch_gives():
    assert ".".join(map(str, gpus._cuda_of_torch())) == (torch.version.cuda or "")
