"""What the decoder's tests share."""

import av
import pytest

from reelcheck.video.decode import decode_clip
from reelcheck.video.types import Sampling, Window
from reelcheck.video.views import frame_positions
from tests.support.clips import read_number

VIEWS = {
    "base": Sampling("even", 16),
    "shifted": Sampling("centred", 8),
    "dense": Sampling("even", 24),
    "reversed": Sampling("reversed", 8),
}


def assert_exact(path, times, numbers=None):
    """Check indices, times and bar codes, with dense views and with one that skips keyframes."""
    numbers = numbers or range(len(times))
    for views in (VIEWS, {"sparse": Sampling("centred", 3)}):
        clip = decode_clip(path, Window(), views)
        for name, sampling in views.items():
            indices = frame_positions(sampling, len(times))
            view = clip.views[name]
            assert view.indices == indices
            assert view.timestamps == pytest.approx([times[i] for i in indices], abs=1e-3)
            assert [read_number(clip.images[i]) for i in indices] == [numbers[i] for i in indices]
        assert set(clip.images) == {i for view in clip.views.values() for i in view.indices}
    return clip


def steady(frames, fps=10):
    return [number / fps for number in range(frames)]


def packet_spans(path, kind="video"):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(**{kind: 0}) if packet.size]


def remux(source, target, edit):
    """Copy a clip without decoding it. `edit` turns the list of its packets into the new one."""
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in edit([packet for packet in reader.demux(video=0) if packet.size]):
            packet.stream = stream
            writer.mux(packet)
    return target
