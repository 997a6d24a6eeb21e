"""The report's names of primitives, and what it says to record next."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve.demo.arm import write_arm_dataset
from lerobot_sieve.selection.lessons import clips, comparison
from lerobot_sieve.selection.lessons.closing import Closing, closings_of
from lerobot_sieve.selection.lessons.islands import islands_of
from lerobot_sieve.selection.lessons.labels import label_of
from lerobot_sieve.selection.lessons.steps import steps_of
from lerobot_sieve.selection.lessons.stretches import Performance, performance_of
from lerobot_sieve.selection.page.lessons import lessons
from tests.support import fetching, painted
from tests.support.painted import MeanColours

HOSTILE = "</script><img src=x onerror=alert(1)>"
PLAIN = (24, {})


def taught(selection):
    return lessons(selection, selection.description)


def gaps_in(selection):
    return taught(selection)["toRecord"]["gaps"]


def verbs_by_episode(selection):
    movement = selection.description.movement
    closings = closings_of(movement, np.arange(len(movement.cuts)))
    steps = [steps_of(performance_of(movement, at), cuts, closings) for at, cuts in enumerate(movement.cuts)]
    return [" ".join(step.verb for step in own) for own in steps]


def names_by_segment(selection):
    names = taught(selection)["primitiveNames"]
    return [names[primitive] for primitive in selection.ranking.primitives]


# Names


@pytest.mark.parametrize("hand", ["measured", "commanded", "deltas"])
@pytest.mark.parametrize(
    ("style", "verbs"),
    [
        ("plain", "reach carry withdraw"),
        ("rests shut", "approach reach carry release withdraw"),
        ("starts shut and lifts", "approach reach carry"),
        ("fetches two", "reach carry reach carry withdraw"),
    ],
)
def test_steps_are_right_whatever_the_polarity_encoding_and_starting_state(style, verbs, hand):
    episodes = fetching.episodes(0, (12, {"style": style}))
    for scale in (1, -1):
        assert set(verbs_by_episode(fetching.select(episodes, scale, hand=hand))) == {verbs}


@pytest.mark.parametrize("style", ["plain", "rests shut"])
def test_names_do_not_change_with_the_grippers_unit_or_polarity(style):
    episodes = fetching.episodes(1, (24, {"style": style}))
    names = names_by_segment(fetching.select(episodes))
    assert {"reach", "carry", "withdraw"} <= {name.split()[0] for name in names}
    for scale, offset in ((-1, 1), (0.04, 0), (-900, 3000)):
        assert names_by_segment(fetching.select(episodes, scale, offset)) == names


def test_each_primitive_has_its_own_name_and_it_is_true_of_its_segments():
    selection = fetching.select(fetching.episodes(2, PLAIN))
    names = taught(selection)["primitiveNames"]
    assert len(set(names.values())) == len(names) == selection.ranking.primitives.max() + 1 > 3
    assert [name.split()[0] for name in names_by_segment(selection)] == ["reach", "carry", "withdraw"] * 24


def test_a_single_flip_gets_neutral_words_unless_other_episodes_show_which_way_the_hand_closes():
    episodes = fetching.episodes(3, (12, {"style": "lifts"}))
    assert set(verbs_by_episode(fetching.select(episodes, hand="commanded"))) == {"approach finish"}
    assert taught(fetching.select(episodes, hand="commanded"))["unreadHands"] == 1
    rests_shut = fetching.episodes(3, (12, {"style": "starts shut and lifts"}))
    assert verbs_by_episode(fetching.select(episodes + rests_shut))[0] == "reach carry"


def test_a_robot_with_no_gripper_gets_words_that_claim_no_grasp():
    selection = fetching.select(fetching.episodes(4, PLAIN), hand="none")
    assert {name.split()[0] for name in names_by_segment(selection)} <= {"approach", "move", "adjust", "finish"}


def test_a_name_says_which_of_two_hands_works():
    names = names_by_segment(fetching.select(fetching.episodes(5, PLAIN), hand="two"))
    carries = names[1::3]
    assert all(name.startswith("carry") for name in carries)
    assert all(name.endswith("(left hand)") for name in carries[::2])
    assert all(name.endswith("(right hand)") for name in carries[1::2])


def test_the_moment_between_two_hands_flips_is_named_after_the_flip():
    frames = np.arange(100)
    traces = np.column_stack([(frames >= 30) & (frames < 70), (frames >= 36) & (frames < 76)]).astype(float)
    performance = Performance(fps=10, poses=frames[:, None] / 100, traces=traces, openings=traces)
    steps = steps_of(performance, np.array([30, 36, 70, 76]), [Closing(closes_high=True, starts_high=False)] * 2)
    assert [step.verb for step in steps] == ["reach", "grasp", "carry", "release", "withdraw"]


@pytest.mark.parametrize(
    ("verbs", "text"),
    [
        ("carry carry carry reach", "carry"),
        ("wait approach", "start"),
        ("approach move finish", "move"),
        ("reach carry", "carry or reach"),
        ("reach carry release withdraw", "mixed"),
    ],
)
def test_a_label_is_true_of_most_segments(verbs, text):
    assert label_of(verbs.split()).text == text


@pytest.mark.parametrize(
    ("folder", "closes_high"),
    [
        ("cr5-banana-v21", [True]),
        ("piper-grape-v30-novideo", [False]),
        ("cloth-two-arms-v21", [False, False]),
        ("g1-inspire-v21", [False]),
    ],
)
def test_real_grippers_are_read_the_right_way_round(real_data, folder, closes_high):
    movement = lerobot_sieve.select(real_data / folder, camera="none").description.movement
    assert [closing.closes_high for closing in closings_of(movement, np.arange(len(movement.cuts)))] == closes_high


# What to record next


@pytest.mark.parametrize("method", ["sieve", "paper"])
@pytest.mark.parametrize(
    ("rare", "kind", "words"),
    [
        ({"style": "goes around"}, "way", "about halfway: observation.state:1 is higher"),
        ({"thing": fetching.FAR_THING}, "grasp", "observation.state:1 is lower"),
    ],
)
def test_a_planted_rare_way_is_found_and_described(rare, kind, words, method):
    [gap] = gaps_in(fetching.select(fetching.episodes(6, (30, {}), (4, rare)), method=method))
    assert (gap["kind"], gap["episodes"], gap["sound"], gap["wanted"]) == (kind, [30, 31, 32, 33], 4, 10)
    assert words in gap["difference"]
    assert [example["at"] for example in gap["examples"]] == [30, 31, 32]
    assert gap["usual"]["at"] < 30


def test_a_rare_state_of_the_hand_at_the_start_is_found():
    [gap] = gaps_in(fetching.select(fetching.episodes(7, (30, {"style": "rests shut"}), (4, {})), -1))
    assert (gap["kind"], gap["episodes"]) == ("hand", [30, 31, 32, 33])
    assert "start with the hand open" in gap["difference"]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_lacking_where_every_way_has_enough(seed):
    assert gaps_in(fetching.select(fetching.episodes(seed, (30, {}), (10, {"style": "goes around"})))) == []


@pytest.mark.parametrize("method", ["sieve", "paper"])
@pytest.mark.parametrize("style", ["fumbles", "gives up", "shaky"])
def test_a_mistake_that_recurs_is_no_gap(style, method):
    assert gaps_in(fetching.select(fetching.episodes(8, (30, {}), (4, {"style": style})), method=method)) == []


def test_a_fumble_is_no_example_of_a_rare_place_even_without_verdicts():
    far = {"thing": fetching.FAR_THING}
    episodes = fetching.episodes(15, (30, {}), (1, far | {"style": "fumbles"}), (3, far))
    [gap] = gaps_in(fetching.select(episodes, method="paper"))
    assert gap["episodes"] == [31, 32, 33]


@pytest.mark.parametrize("method", ["sieve", "paper"])
def test_copies_of_one_stray_episode_are_no_gap(method):
    episodes = fetching.episodes(9, PLAIN, (1, {"thing": fetching.FAR_THING}))
    assert gaps_in(fetching.select(episodes + episodes[-1:] * 3, method=method)) == []


def test_points_scattered_at_random_seldom_have_an_island():
    rng = np.random.default_rng(0)
    clouds = [rng.normal(size=(count, width)) for count in (16, 25, 60) for width in (2, 6) for _ in range(50)]
    assert np.mean([bool(islands_of(cloud, 0)) for cloud in clouds]) <= 0.01


def test_a_thin_task_is_wanted_as_often_as_the_usual_one():
    groups = [(20, {"task": "a"}), (20, {"task": "b"}), (14, {"task": "c"}), (4, {"task": "d"})]
    [gap] = gaps_in(fetching.select(fetching.episodes(10, *groups), hand="commanded"))
    assert (gap["kind"], gap["episodes"], gap["wanted"]) == ("task", [54, 55, 56, 57], 20)


def test_episodes_that_each_have_their_own_instruction_are_no_thin_tasks():
    episodes = [replace(episode, task=f"thing {at}") for at, episode in enumerate(fetching.episodes(11, PLAIN))]
    assert gaps_in(fetching.select(episodes)) == []
    [gap] = gaps_in(fetching.select(episodes[:3]))
    assert (gap["sound"], gap["wanted"]) == (3, 10)


def test_the_counts_of_a_large_task_are_scaled_up_from_a_sample(monkeypatch):
    monkeypatch.setattr(comparison, "COMPARED_PER_TASK", 40)
    [gap] = gaps_in(fetching.select(fetching.episodes(12, (70, {}), (10, {"thing": fetching.FAR_THING}))))
    assert min(gap["episodes"]) >= 70
    assert (gap["sound"], gap["wanted"]) == (2 * len(gap["episodes"]), 20)


def test_no_budget_or_pin_changes_the_lessons():
    episodes = fetching.episodes(13, (30, {}), (4, {"style": "goes around"}))
    plain = taught(fetching.select(episodes))
    assert plain["toRecord"]["gaps"]
    assert taught(fetching.select(episodes, keep_episodes=5, include_episodes=[7, 33])) == plain


def test_lessons_import_no_heavy_library():
    code = "import sys, lerobot_sieve.selection.page.lessons; print(*{'scipy', 'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []


# The page


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """Its first task has only three episodes."""
    root = tmp_path_factory.mktemp("arm")
    write_arm_dataset(root)
    painted.set_column(root / "meta/tasks.parquet", "task", lambda tasks: [HOSTILE, *tasks[1:]])
    episodes = [index for index in range(36) if index % 3 or index < 9]
    return lerobot_sieve.select(root, encoder=MeanColours(), episodes=episodes)


def test_a_suggestion_has_clips_a_count_and_buttons_that_work_by_keyboard(opened, filmed, tmp_path):
    path = filmed.write_report(tmp_path / "report.html")
    spied = path.read_text().replace("() => openEpisode(at)", "() => { window.openedIndex = indexOf(at); }")
    path.write_text(spied)
    page = opened(path)
    page.set_viewport_size({"width": 390, "height": 800})
    card = page.locator("#next article")
    assert "record about 7 more" in card.inner_text() and HOSTILE in card.inner_text()
    assert card.locator(".clip").count() == 3 and not page.locator("img[src=x]").count()
    assert page.evaluate("['next', 'primitives'].every((id) => $(id).scrollWidth <= 390)")
    assert set(page.locator("#primitives h3").all_inner_texts()) == set(taught(filmed)["primitiveNames"].values())

    card.get_by_role("button", name="Play episode 3").focus()
    page.keyboard.press("Enter")
    assert page.evaluate("openedIndex") == 3


def test_the_page_plots_a_rare_way_with_no_camera_or_says_that_nothing_is_lacking(opened, tmp_path):
    episodes = fetching.episodes(14, (30, {}), (4, {"style": "goes around"}))
    page = opened(fetching.select(episodes).write_report(tmp_path / "rare.html"))
    assert "record about 6 more" in page.inner_text("#next")
    assert page.locator("#next polyline.lesson-rare").count() == 4
    assert "Nothing is lacking" not in page.inner_text("#next-summary")

    page = opened(fetching.select(episodes[:30]).write_report(tmp_path / "plain.html"))
    assert "Nothing is lacking" in page.inner_text("#next-summary") and not page.inner_text("#next")


def test_clips_that_would_swell_the_page_are_left_out(filmed, monkeypatch):
    monkeypatch.setattr(clips, "strips", lambda footages, *_: ["x" * 450_000] * len(footages))
    data = taught(filmed)
    assert data["clips"] and len(json.dumps(data)) < 3e6
