"""Which frames of a segment a view takes."""

from reelcheck.video.types import Sampling


def frame_positions(sampling: Sampling, segment_length: int) -> tuple[int, ...]:
    """The positions in a segment of the frames to show, in order. A short segment repeats some."""
    count = sampling.frames
    if count < 1 or segment_length < 1:
        raise ValueError(f"cannot take {count} frames from a segment of {segment_length}")
    if sampling.spacing == "centred":
        return tuple((i + sampling.phase) * segment_length // count for i in range(count))
    if count == 1:
        return (segment_length // 2,)
    even = tuple(round(i * (segment_length - 1) / (count - 1)) for i in range(count))
    return even[::-1] if sampling.spacing == "reversed" else even
