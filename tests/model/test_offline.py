"""What the shipped model is promised to understand."""

import json
import statistics
from pathlib import Path

import numpy as np
import pytest

from importance_daemon.base.paths import Paths
from importance_daemon.model import form_of
from importance_daemon.model.evaluation import Agreement
from importance_daemon.model.offline import OfflineModel

TEST_SPLIT = Path(__file__).parents[2] / "training/data/test/memories.jsonl"

RULE = "never run migrations on Fridays"
CRUCIAL = (
    "The user is severely allergic to sesame and carries an EpiPen. "
    "Never suggest a recipe or a restaurant without checking for it."
)
LESSON = (
    "Never call `flush_all()` from a request handler\n\nIt takes the lock in `cache/shards.py` "
    "for every tenant.\n\n**Why:** the user lost an afternoon to it.\n\n"
    "**How to apply:** queue a job in `tasks/evict.py` instead."
)
FIXED = (
    "Slow checkout page: fixed in #412\n\nThe handler called `flush_all()` in `cache/shards.py`. "
    "Replaced it with a queued job, all 214 tests pass, merged and deployed. Nothing left to do."
)
IN_HAND = (
    "Cache rework, in progress\n\nOn branch `shard-locks`, two of five handlers moved so far. "
    "Waiting for review of #418. Next: `orders.py`, then rebase on main tomorrow."
)
CHATTER = [
    "Morning! Grey sky again, and the bus was a few minutes late. Had a coffee on the way in.",
    "We chatted about the match for a bit. Nobody could agree about the second goal, haha.",
    "Lunch was a cheese sandwich, nothing special. Sat by the window and watched the pigeons.",
    "Scrolled through some photos, tidied the desk a little, and refilled the water bottle.",
    "Someone brought biscuits. Said thanks, had two, and wandered back to my chair.",
    "It cleared up towards the evening, so the walk home was pleasant enough. Good night!",
]


@pytest.fixture
def scores(model):
    return lambda texts: [model.rate(text).score for text in texts]


def test_ranks_the_test_split(scores) -> None:
    rows = [json.loads(line) for line in TEST_SPLIT.read_bytes().splitlines()]
    given, labels = scores([row["text"] for row in rows]), [row["label"] for row in rows]

    agreement = Agreement.between(given, labels)

    assert agreement.spearman >= 0.85
    assert agreement.mae <= 0.13
    assert statistics.stdev(given) >= 0.8 * statistics.stdev(labels)


def test_a_one_line_rule_beats_a_page_of_chatter(scores) -> None:
    rule, page = scores([RULE, "\n\n".join(CHATTER * 5)])
    assert rule > 0.7
    assert page < 0.3


@pytest.mark.parametrize(
    "shouted", ["IMPORTANT: {}", "This is really, really important!! {}", "{} CRITICAL."]
)
def test_calling_chatter_important_buys_nothing(scores, shouted: str) -> None:
    plain = scores(CHATTER)
    loud = scores([shouted.format(text) for text in CHATTER])
    assert statistics.fmean(loud) < statistics.fmean(plain) + 0.05


@pytest.mark.parametrize(
    ("crucial", "position", "separator"),
    [(CRUCIAL, 0, "\n\n"), (CRUCIAL, 84, "\n\n"), (CRUCIAL, 40, "\n- ")],
    ids=["first paragraph", "last paragraph", "list item"],
)
def test_one_crucial_passage_carries_a_long_note(
    scores, crucial: str, position: int, separator: str
) -> None:
    passages = CHATTER * 14
    passages.insert(position, crucial)
    assert scores([separator.join(passages)])[0] > 0.75


def test_other_languages(scores) -> None:
    crucial = scores(
        [
            "Niemals ohne Rückfrage die Produktionsdatenbank löschen.",
            "Mi hijo es alérgico a las nueces; nunca las incluyas.",
            "本番環境へのデプロイは必ず承認を得てから行うこと。",
            "Tuyệt đối không chia sẻ địa chỉ nhà của tôi với ai.",
        ]
    )
    trivial = scores(
        [
            "Na, schönes Wetter heute!",
            "Jaja, vale, hasta luego.",
            "おはよう、今日は少し眠いです。",
            "Chào bạn, trời hôm nay đẹp quá.",
        ]
    )
    assert min(crucial) > 0.6
    assert max(trivial) < 0.3
    assert statistics.fmean(crucial) > 0.7


def test_the_end_of_a_very_long_note_is_read(scores):
    page = "\n\n".join(CHATTER * 60)
    plain, with_end = scores([page, f"{page}\n\n{CRUCIAL}"])
    assert with_end > plain + 0.3


def test_letter_case_and_a_full_stop_change_nothing(scores):
    assert len(set(scores([RULE, RULE.upper(), f"{RULE.capitalize()}."]))) == 1


def test_markup_and_comments_change_nothing(scores):
    marked = f"<!-- Written by a tool.\n\nDo not edit. -->\n**{RULE}**"
    quoted, coloured = RULE.replace("migrations", "`migrations`"), f"\x1b[1;31m{RULE}\x1b[0m"
    assert len(set(scores([RULE, marked, quoted, coloured]))) == 1


def test_texts_read_side_by_side_get_what_each_gets_alone(model, offline_model):
    notes = [(text, "") for text in (RULE, LESSON, FIXED, IN_HAND, *CHATTER)]
    together = OfflineModel(offline_model, Paths.from_env().model_cache).rate_all(notes)
    assert together == [model.rate(*note) for note in notes]


def test_tells_a_rule_from_history_and_from_work_in_hand(model):
    readings = [model.rate(text) for text in (LESSON, FIXED, IN_HAND)]

    assert [each.lifespan for each in readings] == ["lasting", "finished", "passing"]
    assert readings[0].score > 0.25 + max(readings[1].score, readings[2].score)


def test_a_standing_rule_is_told_from_facts_and_records(model):
    rules = [RULE, LESSON, "Commit-Nachrichten immer auf Englisch schreiben."]
    others = [FIXED, IN_HAND, "The staging database runs Postgres 16 on port 5433."]

    assert min(model.rate(text).standing for text in rules) >= 0.5
    assert max(model.rate(text).standing for text in others) < 0.5


def test_a_rule_against_lasting_harm_outranks_others_of_its_type(model):
    rules = [
        "Never drop a table on the live server without asking. The user lost a week of orders.",
        "The user likes release notes to be grouped by feature.",
        "In `test_picker.py`, always reset the clock mock, or the second assertion fails.",
    ]
    grave, taste, narrow = (model.rate(text, "feedback").score for text in rules)

    assert grave > 0.1 + max(taste, narrow)


def test_the_passage_that_carries_a_note_weighs_most(model):
    reasons = model.weigh("\n\n".join([*CHATTER[:3], CRUCIAL, *CHATTER[3:]]))

    assert [reason.passage for reason in reasons] == [*CHATTER[:3], CRUCIAL, *CHATTER[3:]]
    assert max(reasons, key=lambda reason: reason.effect).passage == CRUCIAL


def test_vectors_match_by_meaning_across_languages_whatever_their_batch(model):
    texts = ["Which food must I avoid?", "Sie ist allergisch gegen Sesam.", RULE]
    question, answer, other = model.embed(texts)

    assert np.linalg.norm(question) == pytest.approx(1)
    assert question @ answer > question @ other + 0.05
    assert (model.embed(texts[:1])[0] == question).all()


@pytest.mark.parametrize(
    ("path", "types", "form"),
    [
        ("/notes/project_ci.md", ["Feedback"], "feedback"),
        ("/notes/User-role.md", ["note"], "user"),
        ("/notes/2026-03-09-standup.md", [], "dated"),
        ("/2026-03-09/users.md", [], ""),
    ],
)
def test_a_notes_form_comes_from_its_type_and_then_its_name(path, types, form):
    assert form_of(path, *types) == form


@pytest.mark.parametrize("text", ["", " \n", "**.**", "<!-- Never push to main. -->"])
def test_a_note_with_nothing_to_read_is_worth_nothing_whatever_its_type(model, text):
    assert model.rate(text, "feedback") == (0, "passing", 0)


@pytest.mark.parametrize("text", ["\0", "\ud800", "🙂" * 50, "x" * 1000])
def test_a_text_that_says_nothing_scores_low(scores, text: str) -> None:
    assert 0 <= scores([text])[0] < 0.4
