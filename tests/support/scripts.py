"""Routing projects, and scripts for the vendors' stand-in."""

import re
import threading
from collections import Counter
from pathlib import Path

from tests.support.evaluations import Project

GEMINI = {"provider": "gemini", "model": "gemini-3.1-pro-preview"}
CLAUDE = {"provider": "anthropic", "model": "claude-opus-4-8"}
SERVED = {"provider": "openai", "model": "served-model", "price": {"input": 1, "output": 2}}


def routing_project(folder, videos=2, questions=4, models=None, **routing):
    """Question n asks about "thing n", and its gold answer is A, B, C, A, ..."""
    project = Project.create(folder, models or {}, videos, questions)
    project.spec["routing"] = routing
    project.spec["targetCheck"] = {"finalCheck": {"resamples": 200}}
    return project


def served_project(folder):
    """A panel of one served model, with eight calls."""
    project = routing_project(folder)
    del project.spec["routing"]
    project.panel["models"].append(SERVED | {"name": "ours"})
    return project


def batch_project(folder):
    """A panel of Claude alone, on the batch tier, with four questions on one clip."""
    project = routing_project(folder, videos=1)
    del project.spec["routing"]
    project.panel["models"].append(CLAUDE | {"name": "claude", "tier": "batch"})
    project.spec["report"] = {"thumbnails": 0}
    return project


def thing(call):
    return int(re.search(r"thing (\d+)", call.text)[1])


def in_turn(replies, otherwise="Answer: A", subject=thing):
    """Each (vendor, question) gets its listed replies in order of arrival, and then `otherwise`."""
    asked, lock = Counter(), threading.Lock()

    def script(call):
        key = call.vendor, subject(call)
        with lock:
            turn = asked[key]
            asked[key] += 1
        listed = replies.get(key, ())
        return listed[turn] if turn < len(listed) else otherwise

    return script


def dispute_odd_things(call):
    """Samples of an odd question have no letter, so it goes to Claude."""
    return "Hard to say." if call.vendor == "gemini" and thing(call) % 2 else "Answer: B"


def calls_by_vendor(vendors):
    return dict(Counter(call.vendor for call in vendors.calls))


def assert_no_key(vendors, *places):
    """`places` are texts, or folders whose every file is searched."""
    contents = [place.encode() for place in places if isinstance(place, str)]
    for folder in (place for place in places if isinstance(place, Path)):
        contents += [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert contents
    assert not [key for key in vendors.keys for content in contents if key.encode() in content]
