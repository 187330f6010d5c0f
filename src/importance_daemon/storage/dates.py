"""When a note last changed: from its header, else from git, else from the file.

A clone, a checkout or a copy gives every file the time of that moment.
"""

import contextlib
import functools
import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from ..base.git import git_folder, is_blob, run_git
from ..files.snapshot import Snapshot

_DATE_KEYS = ("modified", "updated", "last_updated", "last_modified")
_GIT_PATIENCE_S = 0.8  # A hook may be waiting. This is enough for tens of thousands of commits.
_CHECKOUT_S = 2  # Git writes its index this soon after the files.
_CHANGE = re.compile(rb"\x01(\d+)\0|:\d+ \d+ \w+ (\w+) \w+\0([^\0]*)\0")


def changed_at(header: Mapping[str, Sequence[str]], snapshot: Snapshot) -> float:
    modified = snapshot.status.st_mtime
    return _in_header(header) or min(modified, _in_git(snapshot) or modified)


def _in_header(header: Mapping[str, Sequence[str]]) -> float | None:
    for value in header.get("ts_ns", ()):
        if value.isdecimal() and len(value) < 20:
            return int(value) / 1e9
    for value in (value for key in _DATE_KEYS for value in header.get(key, ())):
        with contextlib.suppress(ValueError, OverflowError, OSError):
            return datetime.fromisoformat(value.strip()).timestamp()
    return None


def _in_git(snapshot: Snapshot) -> int | None:
    """The time of the last commit that changed the file, if it is still as that commit left it."""
    folder, name = os.path.split(snapshot.path)
    if (git := _git_folder(folder)) is None:
        return None
    try:
        indexed_at = os.stat(f"{git}/index").st_mtime
    except OSError:
        return None
    if snapshot.status.st_mtime > indexed_at + _CHECKOUT_S:
        return None
    blob, moment = _last_commits(folder, indexed_at).get(name, ("", 0))
    return moment if is_blob(snapshot.data, blob) else None


_git_folder = functools.lru_cache(1024)(git_folder)


@functools.lru_cache(16)
def _last_commits(folder: str, _indexed_at: float) -> dict[str, tuple[str, int]]:
    """The latest blob of each note in this folder, and when it was written."""
    options = "-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--format=%x01%at"
    notes = ":(glob,icase)*.md", ":(glob,icase)*.markdown"
    output = run_git(folder, "log", *options, "--", *notes, timeout_s=_GIT_PATIENCE_S) or b""
    found: dict[str, tuple[str, int]] = {}
    moment = 0
    for commit_time, blob, name in _CHANGE.findall(output):
        moment = int(commit_time or moment)
        found.setdefault(os.fsdecode(name), (blob.decode(), moment))
    return found
