"""What a checkout's history says has gone: files, and the tasks of npm, make and just.

Each new HEAD costs only the commits that are new.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..base.folders import is_markdown
from ..base.git import run_git

MAX_COMMITS = 20_000
TASK_FILES = {"package.json": "npm", "makefile": "make", "justfile": "just"}

_TIMEOUT_S = 60
# In a partial clone, or a history too large for the time, renames cannot be worked out.
_ATTEMPTS = (("-M", f"-{MAX_COMMITS}"), ("--no-renames", f"-{MAX_COMMITS // 10}"))
_FORMAT = ("--format=%x01%ct", "--encoding=UTF-8")
_LATEST = 2**33  # A commit may claim a time that no calendar has.
_TASK = {
    "npm": re.compile(r'-\s*"([\w:.-]+)"\s*:'),
    **dict.fromkeys(("make", "just"), re.compile(r"-@?([\w.-]+)[^:=\t]*:(?!=)")),
}


@dataclass
class History:
    """Paths are from the top of the checkout, and times are those of commits."""

    head: str = ""
    read_to: str = ""
    """The last HEAD whose history git gave."""
    state: str = ""
    """This changes only with a commit that could make a note stale, or true again."""
    removed: dict[str, tuple[int, str]] = field(default_factory=dict)
    """When each file was last deleted or renamed, with its new path if it has one."""
    edited: dict[str, int] = field(default_factory=dict)
    """When each Markdown file last changed."""
    dropped: dict[str, int] = field(default_factory=dict)
    """When the line that defines a task, such as `make lint`, was last taken out."""

    def advance(self, checkout: str, head: str) -> None:
        # What we know from another branch stays, since every finding is held against the tree.
        commits = [
            "--ignore-missing",
            "--reverse",
            head,
            *[f"^{self.read_to}"] * bool(self.read_to),
        ]
        for options in _ATTEMPTS:
            words = "-z", "--name-status", *_FORMAT, *options, *commits, "--"
            if (log := run_git(checkout, "log", *words, timeout_s=_TIMEOUT_S)) is not None:
                if self._read_changes(os.fsdecode(log)):
                    self._read_tasks(checkout, options[1], *commits)
                # A shallow clone may yet be deepened, with commits that are older than this one.
                shallow = run_git(checkout, "rev-parse", "--is-shallow-repository")
                self.read_to = "" if shallow == b"true\n" else head
                break
        gone, tree = set(map(os.path.basename, self.removed)), files_of(checkout, head)
        deciding = {p: b for p, b in tree.items() if runner_of(p) or p.endswith(".gitignore")}
        telling = deciding, [path for path in tree if path.rpartition("/")[2] in gone]
        self.head = head
        self.state = hashlib.sha256(ascii([sorted(self.removed), telling]).encode()).hexdigest()

    def _read_changes(self, log: str) -> bool:
        """Whether a file of tasks was among them."""
        has_tasks = False
        for time, status, path, new in _changes(log):
            has_tasks = has_tasks or bool(runner_of(path))
            if status[0] in "DR":
                self.removed[path] = time, new
                before = self.edited.pop(path, time)
                if is_markdown(new):
                    self.edited[new] = before if status == "R100" else time
            elif is_markdown(path):
                self.edited[path] = time
        return has_tasks

    def _read_tasks(self, checkout: str, *commits: str) -> None:
        names = (f":(icase)*{name}" for name in TASK_FILES)
        words = "-p", "-U0", "--no-color", "--no-renames", *_FORMAT, *commits
        log = run_git(checkout, "log", *words, "--", *names, timeout_s=_TIMEOUT_S)
        time, runner = 0, None
        for line in os.fsdecode(log or b"").split("\n"):
            if line.startswith("\x01"):
                time = _time_of(line)
            elif line.startswith("--- "):
                runner = runner_of(line[4:].rstrip('"\t'))
            elif runner and (match := _TASK[runner].match(line)):
                self.dropped[f"{runner} {match[1]}"] = time


def runner_of(path: str) -> str | None:
    """The program whose tasks this file defines."""
    return TASK_FILES.get(path.rpartition("/")[2].lower())


def files_of(checkout: str, commit: str) -> dict[str, str]:
    """Each file's path, with the id of its content."""
    listing = os.fsdecode(run_git(checkout, "ls-tree", "-rz", commit) or b"")
    rows = (row.partition("\t") for row in listing.split("\0")[:-1])
    return {path: about.rpartition(" ")[2] for about, _, path in rows}


def _time_of(line: str) -> int:
    return min(int(line[1:]), _LATEST) if line[1:].isdecimal() else 0


def _changes(log: str) -> Iterator[tuple[int, str, str, str]]:
    """Each change's time, status and path, and for a rename the new path."""
    time, fields = 0, iter(log.split("\0"))
    for status in map(str.strip, fields):
        if status.startswith("\x01"):
            time = _time_of(status)
        elif status:
            yield time, status, next(fields, ""), next(fields, "") if status[0] == "R" else ""
