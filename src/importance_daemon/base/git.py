"""The one reader of git's files, and the one way in which git is run.

The hooks import this to find a checkout, so at first it imports next to nothing.
"""

from __future__ import annotations

import os
import sys

from .folders import has, lineage

_MAX_LINE_BYTES = 4096
_IN_REFTABLE = "refs/heads/.invalid"

# None of these compares the working tree, which would run the repository's `clean` filters.
_READING_COMMANDS = {
    **dict.fromkeys(("cat-file", "check-ignore", "for-each-ref", "ls-files", "ls-tree"), ()),
    **dict.fromkeys(("rev-list", "rev-parse"), ()),
    "log": ("--no-ext-diff", "--no-textconv", "--no-show-signature"),
}
# A repository's own config can name a program under each of these keys.
_OVERRIDES = (
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "log.diffMerges=separate"),
    *(f"gpg.{kind}program=false" for kind in ("", "x509.", "ssh.")),
)
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone fetches what it lacks, by way of a command that its config chooses.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}


def checkout_of(folder: str) -> str | None:
    """The top of the git checkout that this folder is, or lies in."""
    return next((each for each in lineage(folder) if has(each, ".git")), None)


def git_folder(folder: str) -> str | None:
    """Where git keeps a checkout's state. In a worktree or a submodule, `.git` names that place."""
    if (top := checkout_of(folder)) is None:
        return None
    if not os.path.isfile(git := f"{top}/.git"):
        return git
    named = _first_line(git).removeprefix("gitdir:").strip()
    return os.path.join(top, named) if named else None


def checkouts(folder: str) -> list[str]:
    """The checkout around a folder and, if that is a linked worktree, the main one."""
    if (top := checkout_of(folder)) is None:
        return []
    if (own := git_folder(top)) and (common := _first_line(f"{own}/commondir")):
        return [top, os.path.realpath(os.path.join(own, common)).removesuffix("/.git")]
    return [top]


def head_of(checkout: str) -> str | None:
    """The commit that is checked out. Git is asked only if its plain files do not say."""
    own = git_folder(checkout)
    head = _first_line(f"{own}/HEAD")
    if branch := head.partition("ref: ")[2]:
        common = os.path.join(str(own), _first_line(f"{own}/commondir"))
        head = _first_line(f"{common}/{branch}") or _packed(f"{common}/packed-refs", branch)
        if branch == _IN_REFTABLE:
            head = os.fsdecode(run_git(checkout, "rev-parse", "--verify", "HEAD") or b"").strip()
    return head if len(head) in (40, 64) and not head.strip("0123456789abcdef") else None


def is_blob(data: bytes, blob: str) -> bool:
    """Whether this is the content that git knows by that id, in a repository of either hash.

    With `autocrlf`, git keeps a file with other line endings than those it checks out.
    """
    import hashlib

    digest = hashlib.sha256 if len(blob) == 64 else hashlib.sha1
    forms = data, data.replace(b"\r\n", b"\n")
    return any(digest(b"blob %d\0%b" % (len(form), form)).hexdigest() == blob for form in forms)


def run_git(
    checkout: str, command: str, *arguments: str, stdin: bytes = b"", timeout_s: float = 30
) -> bytes | None:
    """The output of a command that only reads. None if git is missing, fails or is too slow.

    It takes no lock, uses no network, and runs no program that the repository names.
    """
    import subprocess

    settings = (word for setting in _OVERRIDES for word in ("-c", setting))
    words = ["git", "-C", checkout, "--no-pager", *settings, command, *_READING_COMMANDS[command]]
    # Under one of git's own hooks, its variables would point us at another repository.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        return subprocess.run(
            [*words, *arguments],
            input=stdin,
            env=variables | _VARIABLES,
            capture_output=True,
            timeout=timeout_s,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


class TrackedNotes:
    """The Markdown files that one checkout tracks. Git is asked again only if its index changes."""

    def __init__(self, checkout: str) -> None:
        self._checkout = checkout
        self._index = f"{git_folder(checkout)}/index"
        self._listing: tuple[object, frozenset[str] | None] = (None, None)

    def __contains__(self, path: str) -> bool:
        """If git cannot say, every file counts as tracked, so that none is changed by mistake."""
        try:
            status = os.stat(self._index)
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        listed, names = self._listing
        if listed != version:
            out = run_git(self._checkout, "ls-files", "-z", ":(icase)*.md", ":(icase)*.markdown")
            names = None if out is None else frozenset(_folded(os.fsdecode(out)).split("\0"))
            self._listing = version, names
        return names is None or _folded(path[len(self._checkout) + 1 :]) in names


def _folded(name: str) -> str:
    """On a Mac, git and the disk may spell one name with other accents, or in another case."""
    if sys.platform != "darwin":
        return name
    import unicodedata

    return unicodedata.normalize("NFC", name).lower()


def _packed(path: str, branch: str) -> str:
    if not os.path.isfile(path):
        return ""
    ending = os.fsencode(f" {branch}\n")
    try:
        with open(path, "rb") as file:
            line = next((line for line in file if line.endswith(ending)), b"")
    except OSError:
        return ""
    return os.fsdecode(line.removesuffix(ending))


def _first_line(path: str) -> str:
    """Empty if there is none that could be a path. A pipe under that name is not waited for."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            line = (file.read(_MAX_LINE_BYTES) or b"").partition(b"\n")[0].strip()
    except OSError:
        return ""
    return "" if b"\0" in line else os.fsdecode(line)
