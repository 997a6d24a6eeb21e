"""Settings take a value in any reasonable form, and refuse the rest with advice."""

import inspect
import pickle
from dataclasses import MISSING, fields
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import lerobot_sieve
from lerobot_sieve import Encoder, EncoderSettings, PaperSettings, RobotSettings, SieveError
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mixing.settings import MixSettings
from lerobot_sieve.selection import select as select_module
from lerobot_sieve.selection.embeddings import Embeddings
from lerobot_sieve.selection.settings import Budget, SelectSettings

EPISODES = {
    "array": lambda: np.array([0, 2]),
    "floats": lambda: np.array([0, 2], np.float32),
    "tensor": lambda: torch.tensor([0, 2]),
    "range": lambda: range(0, 3, 2),
    "set": lambda: {2, 0},
    "tuple": lambda: (0, 2),
    "generator": lambda: (number for number in (0, 2)),
    "keys": lambda: {0: "a", 2: "b"}.keys(),
    "scalars": lambda: [np.int64(0), torch.tensor(2)],
    "series": lambda: pd.Series([0, 2], index=[7, 8]),
    "arrow": lambda: pa.chunked_array([[0], [2]]),
    "text": lambda: "[0, 2]",
}


@pytest.mark.parametrize("kind", EPISODES)
def test_any_collection_of_episodes_is_a_list_of_ints(kind):
    for name in ("episodes", "exclude_episodes", "include_episodes"):
        assert repr(getattr(SelectSettings(**{name: EPISODES[kind]()}), name)) == "[0, 2]"


@pytest.mark.parametrize(
    ("kind", "name", "given", "expected"),
    [
        (SelectSettings, "exclude_episodes", np.array([0]), [0]),
        (SelectSettings, "exclude_episodes", np.array([]), []),
        (SelectSettings, "exclude_episodes", 0, [0]),
        (SelectSettings, "exclude_episodes", np.int64(3), [3]),
        (SelectSettings, "gripper", "action:6", ["action:6"]),
        (SelectSettings, "gripper", "none", ["none"]),
        (SelectSettings, "gripper", np.array(["left", "right"]), ["left", "right"]),
        (SelectSettings, "keep", np.float32(0.7), 0.7),
        (SelectSettings, "keep", torch.tensor(0.7), 0.7),
        (SelectSettings, "keep_episodes", 4.0, 4),
        (SelectSettings, "seed", np.uint32(2**32 - 1), 2**32 - 1),
        (SelectSettings, "skip_broken", "false", False),
        (SelectSettings, "skip_broken", np.True_, True),
        (SelectSettings, "cache_dir", "cache", Path("cache")),
        (SelectSettings, "device", torch.device("cuda", 1), "cuda:1"),
        (SelectSettings, "encoder", {"image_size": "128"}, EncoderSettings(image_size=128)),
        (SelectSettings, "paper", None, PaperSettings()),
        (RobotSettings, "urdf", "left, right.urdf", [Path("left, right.urdf")]),
        (RobotSettings, "urdf", Path("g1.urdf"), [Path("g1.urdf")]),
        (RobotSettings, "preset", Path("pincher.toml"), "pincher.toml"),
        (MineSettings, "robot", {"urdf": ("a", "b")}, RobotSettings(urdf=[Path("a"), Path("b")])),
        (MixSettings, "chunk_size", np.int8(10), 10),
        (PushSettings, "private", "False", False),
    ],
)
def test_each_value_takes_its_fields_type(kind, name, given, expected):
    settings = kind(**{name: given})
    assert repr(getattr(settings, name)) == repr(expected)
    assert pickle.loads(pickle.dumps(settings)) == settings


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"exclude_episode": [1]}, "Did you mean exclude_episodes?"),
        ({"image_size": 128}, "Did you mean encoder=EncoderSettings(image_size=...)?"),
        ({"encoder.model": "mine"}, "Did you mean encoder=EncoderSettings(model=...)?"),
        ({"pick": "random"}, "Did you mean paper=PaperSettings(pick=...)?"),
        ({"embedings": "action"}, "Did you mean embeddings?"),
        ({"encoder": "vjepa"}, "encoder must be an EncoderSettings"),
        ({"paper": {"pik": "random"}}, "Did you mean pick?"),
        ({"paper": "random"}, "paper takes PaperSettings("),
        ({"episodes": np.array([True, False])}, "numpy.flatnonzero(mask)"),
        ({"episodes": torch.tensor([True, False])}, "numpy.flatnonzero(mask)"),
        ({"episodes": [1, True]}, "a list such as"),
        ({"episodes": [0.5]}, "a list such as"),
        ({"episodes": [np.nan]}, "a list such as"),
        ({"episodes": np.eye(2)}, "a list such as"),
        ({"episodes": {0: True, 1: False}}, "a list such as"),
        ({"episodes": slice(3)}, "a list such as"),
        ({"keep": True}, "--keep takes a number"),
        ({"keep": np.array([0.1, 0.2])}, "--keep takes a number"),
        ({"keep_episodes": 2.5}, "a whole number"),
        ({"seed": None}, "a whole number"),
        ({"skip_broken": "maybe"}, "true or false"),
        ({"camera": ["top"]}, "--camera takes one name"),
    ],
)
def test_what_cannot_be_converted_is_refused_with_advice(keywords, message):
    with pytest.raises(SieveError) as refusal:
        lerobot_sieve.select("unopened", **keywords)
    assert message in str(refusal.value)


def test_select_obeys_arrays_and_a_bare_gripper(v2):
    selection = lerobot_sieve.select(
        v2, 1, episodes=np.arange(4), exclude_episodes=np.array([0]), gripper="action:2", camera="none"
    )
    assert selection.episodes == [1, 2, 3]
    assert selection.recipe["settings"]["gripper"] == ["action:2"]


def test_a_selections_methods_suggest_keywords_too(v2, tmp_path):
    selection = lerobot_sieve.select(v2, method="random")
    with pytest.raises(SieveError, match="Did you mean keep_episodes"):
        selection.with_budget(keep_episode=2)
    with pytest.raises(SieveError, match="Did you mean format"):
        selection.write(tmp_path / "out", fromat="v2.1")


def alternatives(annotation):
    is_union = type(None) in get_args(annotation)
    return set(get_args(annotation)) if is_union else {annotation}


@pytest.mark.parametrize(
    ("function", "kind", "others"),
    [
        (lerobot_sieve.select, SelectSettings, {"source", "like", "embeddings", "revision", "episode_column", "fps"}),
        (lerobot_sieve.Selection.with_budget, Budget, {"self"}),
    ],
)
def test_a_signature_agrees_with_its_settings(function, kind, others):
    parameters = inspect.signature(function).parameters
    annotations = get_type_hints(function, localns={"Encoder": Encoder, "Embeddings": Embeddings})
    assert parameters.keys() == {spec.name for spec in fields(kind)} | others
    for spec in fields(kind):
        is_group = spec.default is MISSING
        assert parameters[spec.name].default == (None if is_group else spec.default), spec.name
        assert alternatives(spec.type) <= alternatives(annotations[spec.name]), spec.name
    for name in parameters.keys() - {"self"}:
        assert f" {name}: " in function.__doc__


@pytest.mark.parametrize("budget", [{"keep": 0.3}, {"keep_episodes": 3}, {"keep_frames": 0.3}])
def test_select_passes_on_every_setting(v2, monkeypatch, budget):
    given = {
        "method": "paper",
        "trim": True,
        "seed": 1,
        "episodes": [1],
        "exclude_episodes": [2],
        "include_episodes": [3],
        "camera": "top",
        "gripper": ["none"],
        "skip_broken": True,
        "encoder": EncoderSettings(image_size=64),
        "paper": PaperSettings(pick="random"),
        "rename_map": {"old": "new"},
        "same_units": True,
        "device": "cpu",
        "cache_dir": Path("cache"),
        "engine": "ray",
    }
    assert given.keys() == {spec.name for spec in fields(SelectSettings)} - {spec.name for spec in fields(Budget)}
    monkeypatch.setattr(select_module, "select_from", lambda source, settings, *_: settings)
    assert lerobot_sieve.select(v2, **given, **budget) == SelectSettings(**given, **budget)
