"""A worker that calls APIs: it holds some clips' frames and uploads, and stores each reply."""

import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from reelcheck import digests
from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.call import Call
from reelcheck.calls.replies import Reservation, store_reply
from reelcheck.calls.roles import Role
from reelcheck.calls.views import View
from reelcheck.files.versions import FileVersion, video_for_decoding, video_on_disk
from reelcheck.providers.connect import connect
from reelcheck.providers.frames import fitted_size, to_jpeg
from reelcheck.providers.types import CallError, Frames, Provider, Request, Upload, VideoProvider
from reelcheck.runs.questions import Clip
from reelcheck.store import layout
from reelcheck.video.process import cut_with_deadline, decode_with_deadline
from reelcheck.video.types import NO_FRAMES, Extent, Sampling, ViewFrames


@dataclass(frozen=True)
class _Media:
    content: Frames | Upload
    picked: ViewFrames
    end: float  # in the video's time


class ApiWorker:
    """Makes one attempt in each method, on any thread. The driver retries and keeps the limits."""

    def __init__(
        self,
        roles: Mapping[str, Role],
        history: layout.RunHistory,
        run: layout.Run,
        deadline: float,
    ) -> None:
        self._roles = roles
        self._replies = history.replies
        self._run = run
        self._deadline = deadline
        self._providers: dict[str, Provider] = {}
        self._connecting = threading.Lock()
        self._decoders = threading.Semaphore(min(cpu_count(), 8))  # within a container's quota
        self._media: dict[Clip, dict[tuple[str, Sampling | None], _Media]] = defaultdict(dict)

    def check(self, role: str) -> None:
        self._provider(role).check(self._roles[role].most_frames)

    def prepare(self, role: str, clip: Clip, video: FileVersion) -> Extent:
        """Decode or upload a clip for all of a role's calls on it."""
        views = {view.name: view.sampling for view in self._roles[role].views if view.sampling}
        if not views:
            provider = self._provider(role)  # frames may be for another role, and need no key
            assert isinstance(provider, VideoProvider)
            return self._upload(provider, role, clip, video)
        return self._decode(role, views, clip, video)

    def prepare_probe(self, role: str, view: View, clip: Clip, video: FileVersion) -> Extent:
        """Decode the frames of one probe. A blind one has none, and opens no video."""
        assert view.sampling
        if view.is_blind:
            self._media[clip][role, view.sampling] = _Media(Frames((), 0, 0), NO_FRAMES, 0)
            return Extent(0, 0, 0)
        return self._decode(role, {view.name: view.sampling}, clip, video)

    def _decode(
        self, role: str, views: Mapping[str, Sampling], clip: Clip, video: FileVersion
    ) -> Extent:
        with self._decoders, video_for_decoding(video) as path:
            decoded = decode_with_deadline(path, clip.window, views, self._deadline)
            height, width, _ = next(iter(decoded.images.values())).shape
            size = fitted_size(width, height, self._roles[role].model.frame_side)
            jpegs = {index: to_jpeg(image, size) for index, image in decoded.images.items()}
        for name, picked in decoded.views.items():
            shown = tuple(jpegs[index] for index in picked.indices)
            frames = Frames(shown, *size, tuple(decoded.seconds(name)), decoded.duration)
            self._media[clip][role, views[name]] = _Media(
                frames, picked, decoded.start + decoded.duration
            )
        return Extent(decoded.duration, *size)

    def ask(
        self, call: Call, source: str, reservation: Reservation, cache_media: bool
    ) -> ReplySummary:
        """Send a call and store its reply. `source` is the role that prepared the media."""
        role, provider = self._roles[call.role], self._provider(call.role)
        request, picked = self.compose(call, source, cache_media)
        started = time.perf_counter()
        reply = provider.ask(request)
        seconds = time.perf_counter() - started
        return store_reply(self._replies, role, call, reply, picked, seconds, reservation)

    def compose(self, call: Call, source: str, cache_media: bool) -> tuple[Request, ViewFrames]:
        """Return a call's request, and the frames that it shows."""
        role = self._roles[call.role]
        media = self._media[call.clip].get((source, call.view.sampling))
        if media is None:
            raise CallError("media-gone", "its worker has restarted", may_be_billed=False)
        prompt = call.prompt_for(media.end, media.picked.timestamps)
        request = Request(
            prompt.text,
            media.content,
            cache_media,
            first_token_only=not role.model.generates,
            option_count=len(call.order),
            system=prompt.system,
            shared_characters=len(prompt.subtitles),
        )
        return request, media.picked

    def release(self, clip: Clip, uploaders: list[str]) -> None:
        """Free a clip's media. Uploads are found by name, as a dead worker may have made them."""
        self._media.pop(clip, None)
        for role in uploaders:
            provider = self._provider(role)
            assert isinstance(provider, VideoProvider)
            provider.delete(self._upload_name(clip))

    def _upload(self, provider: VideoProvider, role: str, clip: Clip, video: FileVersion) -> Extent:
        with (
            video_on_disk(video) as path,
            tempfile.TemporaryDirectory(prefix="reelcheck-") as folder,
        ):
            with self._decoders:
                cut = cut_with_deadline(path, clip.window, Path(folder), self._deadline)
            upload = provider.upload(cut.path, cut.mime_type, self._upload_name(clip))
        self._media[clip][role, None] = _Media(upload, NO_FRAMES, clip.window.start + cut.seconds)
        return Extent(cut.seconds, 0, 0)

    def _upload_name(self, clip: Clip) -> str:
        """An upload's name, which a resumed run finds again and no other Evaluation shares."""
        return digests.of_values(self._replies.uri, clip.key)

    def _provider(self, role: str) -> Provider:
        with self._connecting:
            if role not in self._providers:
                self._run.require_visible()
                self._providers[role] = connect(self._roles[role].model)
            return self._providers[role]
