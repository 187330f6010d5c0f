"""Notes against a real repository's history."""

import os
import time
from pathlib import Path

import pytest

from importance_daemon.base.git import head_of
from importance_daemon.engine.context import Context
from importance_daemon.storage.currency import stale_reasons
from importance_daemon.stores.claude_code import folder_name
from tests.support.git import git
from tests.support.product import json_here, wait_for, write
from tests.tidy.support import note, run

FILES = "src/pay.py src/mail.py src/café.py old/a.py old/b.py build/out.js x/util.py y/util.py"
FILES += " x/app.local.json"
LONG_AGO = time.time() - 400 * 86400


@pytest.fixture
def shop(tmp_path):
    """A project in which much has just gone."""
    top = tmp_path.resolve() / "shop"
    for name in FILES.split():
        write(top / name, f"# {name}\n" * 9)
    write(top / "package.json", '{"scripts": {\n"lint": "a",\n"test": "b"\n}}\n')
    write(top / "Makefile", "ship: all\n\techo\nall:\n")
    git(top, "init")
    commit(top)
    git(top, "mv", "src/pay.py", "src/billing.py")
    git(top, "mv", "old", "new")
    git(top, "rm", "-r", "src/mail.py", "src/café.py", "build", "x")
    write(top / ".gitignore", "build/\n")
    write(top / "package.json", '{"scripts": {\n"test": "c"\n}}\n')
    write(top / "Makefile", "all:\n")
    commit(top)
    return top


@pytest.fixture
def memory(shop, tmp_path, configure):
    folder = tmp_path.resolve() / "claude/projects" / folder_name(str(shop)) / "memory"
    write(tmp_path / "claude/.claude.json", f'{{"projects": {{"{shop}": {{}}}}}}')
    configure(f'roots = ["{folder}"]')
    return folder


def commit(top):
    git(top, "add", "-A")
    git(top, "commit", "-m", "Change")


def commit_long_ago_then_delete_billing(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(LONG_AGO)} +0000")
        commit(shop)
    git(shop, "rm", "src/billing.py")
    commit(shop)


def old_note(path, text):
    os.utime(note(path, text), (LONG_AGO, LONG_AGO))
    return path


def stale(*roots):
    today = time.strftime(" on %Y-%m-%d")
    found = json_here("tidy", *roots)["findings"]
    return {
        Path(each["path"]).stem: each["reason"].replace(today, "")
        for each in found
        if each["kind"] == "stale"
    }


def test_only_what_git_shows_to_have_gone_and_the_note_takes_for_present(shop, memory):
    older = {
        "moved": "Totals are in `src/pay.py:12`.",
        "short": "邮件在mail.py里。",
        "whole": f"See {shop}/src/café.py.",
        "folder": "Look under old/ first.",
        "tasks": "Run `npm run lint`, `npm run test` and `make ship`; make all of it quick.",
        "ignored": "The bundle is build/out.js.",
        "elsewhere": "On the server it is /srv/app/src/mail.py, or https://example.com/src/pay.py.",
        "never": "We might add src/chat.py.",
        "planned": "We are about to remove src/mail.py.",
        "mail_removal": "These go:\n\n- src/mail.py",
        "personal": "Your own settings are in app.local.json.",
        "twin": "Helpers go in util.py.",
    }
    newer = {
        "overlooked": "Receipts are sent by src/mail.py.",
        "telling": "We deleted src/mail.py, so use the provider.",
        "pointing": "src/pay.py → src/billing.py",
    }
    for name, text in older.items():
        old_note(memory / f"{name}.md", text)
    for name, text in newer.items():
        note(memory / f"{name}.md", text)
    assert stale() == {
        "moved": "src/pay.py was moved to src/billing.py",
        "short": "mail.py was deleted",
        "whole": "src/café.py was deleted",
        "folder": "old/ was moved to new/",
        "tasks": "the task of `npm run lint` was removed; the task of `make ship` was removed",
        "overlooked": "src/mail.py was deleted",
    }


def test_it_follows_commits_and_edits_and_asks_git_once_for_each_head(shop, memory, monkeypatch):
    path = old_note(memory / "a.md", "See src/pay.py and src/mail.py.")
    assert "billing" in stale()["a"]
    git(shop, "mv", "src/billing.py", "src/money.py")
    write(shop / "src/mail.py", "back")
    commit(shop)
    git(shop, "pack-refs", "--all")
    assert stale() == {"a": "src/pay.py was moved to src/money.py"}
    monkeypatch.setenv("PATH", "")
    assert stale() == {"a": "src/pay.py was moved to src/money.py"}
    note(path, "See src/money.py.")
    assert stale() == {}


def test_a_clone_goes_by_the_notes_commit_and_a_shallow_one_finds_less(shop, tmp_path, monkeypatch):
    note(shop / "notes/a.md", "It was hard to get billing.py right.")
    commit_long_ago_then_delete_billing(shop, monkeypatch)
    git(tmp_path, "clone", shop, "whole")
    git(tmp_path, "clone", "--depth=1", f"file://{shop}", "shallow")
    git(shop, "worktree", "add", tmp_path / "linked")
    assert head_of(str(tmp_path / "linked")) == git(shop, "rev-parse", "HEAD").strip()
    assert stale(tmp_path / "whole/notes") == {"a": "billing.py was deleted"}
    assert stale(tmp_path / "shallow/notes") == {}


@pytest.mark.parametrize(
    "name, autocrlf", [("a.md", "true"), ("a.MD", "false"), ("a.markdown", "false")]
)
def test_a_note_goes_by_its_commit_however_it_is_named_or_checked_out(
    shop, tmp_path, monkeypatch, name, autocrlf
):
    write(shop / "notes" / name, "It was hard to get billing.py right.\n")
    commit_long_ago_then_delete_billing(shop, monkeypatch)
    git(tmp_path, "clone", "-c", f"core.autocrlf={autocrlf}", shop, "copy")
    assert stale(tmp_path / "copy/notes") == {"a": "billing.py was deleted"}


def test_an_agents_own_repository_is_no_project(shop, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(shop))
    path = old_note(shop / "projects/-elsewhere/memory/a.md", "See src/mail.py.")
    assert stale(path.parent) == {}


def test_a_run_without_git_does_not_count_as_a_check(memory, monkeypatch):
    old_note(memory / "a.md", "See src/mail.py.")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert stale() == {}
    assert stale() == {"a": "src/mail.py was deleted"}


def test_a_repositorys_config_runs_nothing(shop, memory, tmp_path):
    old_note(memory / "a.md", "Run `make ship` after a change to src/mail.py.")
    write(shop / ".git/info/attributes", "* diff=x filter=x\n")
    for key in "core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean":
        git(shop, "config", key, f"touch {tmp_path}/ran #")
    git(shop, "config", "i18n.logOutputEncoding", "UTF-16")
    assert "make ship" in stale()["a"] and not (tmp_path / "ran").exists()


def test_a_muted_entry_gives_no_reason(memory):
    log = old_note(memory / "2026-03-02.md", "## Pay\nIn src/pay.py.\n\n## Mail\nIn src/mail.py.")
    run("mute", f"{log}:2")
    assert stale() == {"2026-03-02": "src/mail.py was deleted"}


def test_the_daemon_checks_by_itself(memory, start_daemon):
    path = old_note(memory / "a.md", "Receipts are sent by src/mail.py.")
    start_daemon()
    catalog = Context.load().catalog
    file_id = wait_for(lambda: catalog.memory(str(path))).id
    (reason,) = wait_for(lambda: catalog.database.read(lambda db: stale_reasons(db, file_id)))
    assert reason.startswith("src/mail.py was deleted on ")
