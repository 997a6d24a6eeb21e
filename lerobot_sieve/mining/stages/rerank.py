"""Stage 3 of SiMDex: reject matches whose numbers agree while the visible motion does not.

A window's descriptor is the histogram of flow directions in each of its thirds. Two are compared by cosine, once
each histogram's mean is taken away, since noise points everywhere and would make any two look alike. Then

    quality = quality from ranking * clip(cosine / FULL_AGREEMENT, 0, 1)
"""

from dataclasses import replace

import numpy as np

from lerobot_sieve.encoders.flow import measure_flow
from lerobot_sieve.encoders.motion_histograms import DIRECTIONS
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.robot import QueryingRobot, RobotEpisodes
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mining.windows import RATE, STEPS, frame_at_step
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.settings import Running

# These five were set on generated video.
STEPS_PER_PAIR = 5  # Flow is measured between a pair of frames this often.
STEPS_APART = 2  # The frames of a pair. Further apart, flow loses track of a quick hand.
PHASES = 3
FULL_AGREEMENT = 0.7
LEAST_VISIBLE_MOTION = 0.005  # Pixels a pair, averaged over the picture.

PAIRS_PER_WINDOW = STEPS // STEPS_PER_PAIR


def rerank_by_flow(
    finalists: Matches, robot: QueryingRobot, human: Corpus, pool: Pool, settings: MineSettings
) -> Matches:
    """The same finalists, with a new quality for those that are still kept. One with unreadable video is rejected."""
    matches = finalists.kept()  # Flow only lowers quality, so the rest need no reading.
    queries = robot.queries[matches.queries]
    robot_flow = _descriptors(robot.corpus, robot.episodes, queries.episodes, queries.steps, settings)
    human_episodes = pool.episode_of(matches.starts)
    human_flow = _descriptors(human, pool, human_episodes, pool.step_in_episode(matches.starts), settings)

    is_readable = np.isfinite(human_flow).all(1)
    unreadable = sorted(pool.names_of(matches.starts[~is_readable]))
    if unreadable:
        say(f"Leaving out human episodes whose video cannot be read: {abridged(unreadable)}.")

    # If the robot's camera shows nothing moving, as when its hand is out of view, flow has no say.
    is_moving = robot_flow.sum(1) / PHASES >= LEAST_VISIBLE_MOTION
    has_say = is_moving & is_readable
    cosines = np.where(has_say, _centred_cosines(robot_flow, human_flow), np.nan)
    agreement = np.where(has_say, (cosines / FULL_AGREEMENT).clip(0, 1), 1)
    reranked = replace(matches, flow_similarity=cosines, quality=matches.quality * agreement)
    reranked = reranked.rejecting(~is_readable, Fate.UNREADABLE_VIDEO)
    return Matches.joined([reranked, finalists[~finalists.is_kept]])


def _descriptors(
    corpus: Corpus, listing: RobotEpisodes | Pool, episodes: np.ndarray, steps: np.ndarray, running: Running
) -> np.ndarray:
    """(windows, PHASES * DIRECTIONS) for the windows at these steps of these episodes. Unreadable ones have NaN."""
    # An episode's pairs lie on one grid and are numbered along it, so that overlapping windows share them.
    first_pairs = np.rint(steps / STEPS_PER_PAIR).astype(int)
    pairs = first_pairs[:, None] + np.arange(PAIRS_PER_WINDOW)
    histograms = _histograms(corpus, listing, episodes, pairs, running)
    by_phase = histograms.reshape(len(steps), PHASES, PAIRS_PER_WINDOW // PHASES, DIRECTIONS)
    return by_phase.mean(2).reshape(len(steps), PHASES * DIRECTIONS)


def _histograms(
    corpus: Corpus, listing: RobotEpisodes | Pool, episodes: np.ndarray, pairs: np.ndarray, running: Running
) -> np.ndarray:
    """(windows, PAIRS_PER_WINDOW, DIRECTIONS). Each distinct pair of an episode is measured once."""
    histograms = np.zeros((*pairs.shape, DIRECTIONS), np.float32)
    if not len(episodes):
        return histograms

    windows_of = {}
    frames_of = {}
    for windows in members_of(episodes):
        episode = episodes[windows[0]]
        name = listing.names[episode]
        windows_of[name] = windows
        frames_of[name] = _frames_of_pairs(np.unique(pairs[windows]), listing.fps[episode], listing.lengths[episode])

    measured = measure_flow(corpus, frames_of, Cache(running.cache_dir, "flow"), running.engine)
    for name, windows in windows_of.items():
        distinct = np.unique(pairs[windows])
        histograms[windows] = measured[name][np.searchsorted(distinct, pairs[windows])]
    return histograms


def _frames_of_pairs(pairs: np.ndarray, fps: float, length: int) -> np.ndarray:
    """(pairs, 2), in an episode's own frames."""
    frames_apart = max(1, round(STEPS_APART * fps / RATE))
    first_steps = pairs * STEPS_PER_PAIR + (STEPS_PER_PAIR - STEPS_APART) / 2
    firsts = frame_at_step(first_steps, fps).clip(max=length - 1 - frames_apart)
    return np.stack([firsts, firsts + frames_apart], axis=1)


def _centred_cosines(robot_flow: np.ndarray, human_flow: np.ndarray) -> np.ndarray:
    robot = _centred(robot_flow)
    human = _centred(human_flow)
    lengths = np.linalg.norm(robot, axis=1) * np.linalg.norm(human, axis=1)
    return (robot * human).sum(1) / lengths.clip(1e-12)


def _centred(descriptors: np.ndarray) -> np.ndarray:
    by_phase = descriptors.reshape(len(descriptors), PHASES, DIRECTIONS)
    return (by_phase - by_phase.mean(2, keepdims=True)).reshape(descriptors.shape)
