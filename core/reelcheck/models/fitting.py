"""Whether the decoders can resize a model's frames to the very pixels that its own code gives."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2.functional import resize
from transformers.image_utils import PILImageResampling

from reelcheck.models.family import Family
from reelcheck.models.loaded import LoadedModel
from reelcheck.video.fitting import Fitting, LongestSide
from reelcheck.video.resample import Filter, Image
from reelcheck.video.types import DecodedClip

_FILTERS: dict[object, Filter] = {
    **dict.fromkeys((PILImageResampling.BILINEAR, InterpolationMode.BILINEAR), "bilinear"),
    **dict.fromkeys((PILImageResampling.BICUBIC, InterpolationMode.BICUBIC), "bicubic"),
    **dict.fromkeys((PILImageResampling.LANCZOS, InterpolationMode.LANCZOS), "lanczos"),
}
# The height, width and pixel budget of a frame that most models shrink, and of one they enlarge.
_TRIALS = ((1100, 750, None), (90, 150, 20_000))


def checked_fitting(loaded: LoadedModel) -> Fitting | None:
    """Return a model's fitting, or None if the scorer has to resize its frames itself.

    Of a model without a family, only the step down to `frameSize` is known.
    """
    if not isinstance(loaded, Family):
        longest = LongestSide("bilinear", loaded.frame_size) if loaded.frame_size else None
        return longest if longest and _equals_torchvision(longest) else None
    filter_ = _FILTERS.get(loaded.processor_options.get("resample", loaded.resizer.resample))
    fitting = loaded.fitting(filter_) if filter_ else None
    return fitting if fitting and _equals_processor(fitting, loaded) else None


def fitted_clip(clip: DecodedClip, fitting: Fitting | None) -> DecodedClip:
    """Return the clip that a decoder with this fitting would have made.

    This is for the few clips that are decoded while their model loads. A GPU would round their
    pixels differently, and an answer must not depend on when its clip was decoded.
    """
    if not fitting or clip.fitted_from or not clip.images:
        return clip
    height, width, _ = next(iter(clip.images.values())).shape
    images = {}
    for index, image in clip.images.items():
        frames = _frames(image, 1)
        for size in fitting.sizes(height, width, clip.max_pixels):
            frames = resize(frames, list(size), InterpolationMode(fitting.filter))
        images[index] = frames[0].permute(1, 2, 0).numpy()
    return replace(clip, images=images, fitted_from=(width, height))


def _equals_processor(fitting: Fitting, family: Family) -> bool:
    for height, width, budget in _TRIALS:
        image, count = _noise(height, width), family.group_size
        own = family.preprocess(_frames(image, count), budget)
        ours = family.preprocess(_frames(fitting.fit(image, budget), count), budget, is_fitted=True)
        if not all(torch.equal(own[name], ours[name]) for name in own):
            return False
    return True


def _equals_torchvision(fitting: LongestSide) -> bool:
    ours = fitting.fit(image := _noise(fitting.edge * 3 // 2 + 1, 50), None)
    return torch.equal(resize(_frames(image, 1), list(ours.shape[:2])), _frames(ours, 1))


def _noise(height: int, width: int) -> Image:
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def _frames(image: Image, count: int) -> Tensor:
    return torch.from_numpy(np.stack([image] * count)).permute(0, 3, 1, 2)
