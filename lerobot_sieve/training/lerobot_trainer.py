"""Run lerobot-train itself, with its makers of datasets, sampler, policy and processors replaced."""

import copy
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lerobot.configs import PreTrainedConfig
from lerobot.datasets import EpisodeAwareSampler, make_train_eval_datasets
from lerobot.policies import make_policy, make_pre_post_processors
from lerobot.scripts import lerobot_train

from lerobot_sieve.dataset.mix_columns import ACTION, IS_HUMAN, MASKS, STATE
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.training.dataset import Item, MixDataset
from lerobot_sieve.training.lerobot_policies import FLOW_POLICIES, MASKED_POLICIES, PLACEHOLDER_KEYS, apply_masks, widen
from lerobot_sieve.training.sampler import WeightedSampler

# pi0.5 spells its state out in the prompt, and silently cuts what does not fit.
TOKENS_PER_STATE_VALUE, TOKENS_FOR_INSTRUCTION = 4, 72


class LeRobotMix(MixDataset):
    """Stands in for the LeRobotDataset that it wraps."""

    def __init__(self, dataset: Any, joined: bool) -> None:
        deltas = dataset.delta_timestamps or {}
        offsets = {
            key: [round(seconds * dataset.fps) for seconds in deltas[key]] for key in (ACTION, STATE) if key in deltas
        }
        super().__init__(dataset, offsets=dict(offsets), joined=joined)
        self.chunk_size = max(offsets.get(ACTION, [0])) + 1
        self.meta = copy.copy(dataset.meta)
        self.meta.info, self.meta.stats = copy.deepcopy(dataset.meta.info), dict(dataset.meta.stats)
        for key in (ACTION, STATE):
            self.meta.features[key] = {"dtype": "float32", "shape": (len(self.names(key)),), "names": self.names(key)}
            self.meta.stats[key] = self.stats(key)

    def __getattr__(self, name: str) -> Any:
        if name == "dataset" or name.startswith("__"):  # Unpickling in a spawned worker asks before there is a dataset.
            raise AttributeError(name)
        return getattr(self.dataset, name)

    def _presented(self, item: Item) -> Item:
        presented = super()._presented(item)
        return presented | {name: ~presented[MASKS[key]] for key, name in PLACEHOLDER_KEYS.items()}


class MixTraining:
    """Until a mix is loaded, each method does just what lerobot's would."""

    def __init__(self) -> None:
        self.mix: LeRobotMix | None = None
        self.config: Any = None

    def make_train_eval_datasets(self, config: Any) -> tuple[Any, Any]:
        training, held_out = make_train_eval_datasets(config)
        if IS_HUMAN not in training.meta.features:
            return training, held_out
        if config.dataset.streaming or config.policy is None or getattr(config.policy, "use_relative_actions", False):
            raise SieveError(
                "A mix cannot be streamed, train a reward model, or have its actions made relative. Drop that flag."
            )
        joined = config.policy.type in MASKED_POLICIES
        if not joined:
            say(
                f"{config.policy.type} takes no mask, "
                "so it trains on the shared values alone and cannot drive the robot by itself."
            )
        self.mix, self.config = LeRobotMix(training, joined), config
        return self.mix, held_out and LeRobotMix(held_out, joined)

    def make_sampler(self, *args: Any, **kwargs: Any) -> Any:
        if self.mix is None or not kwargs.get("shuffle"):
            return EpisodeAwareSampler(*args, **kwargs)
        chunk_size, fitting = self.mix.chunk_size, self.mix.share_holding(self.mix.chunk_size)
        if fitting < 1:
            say(
                f"{1 - fitting:.0%} of the human frames are in clips shorter than this policy's chunk. "
                f"Mix with --chunk_size={chunk_size} to use them in full."
            )
        if fitting < 0.5:  # Otherwise a few long clips would get all the human draws.
            if self.config.policy.type not in MASKED_POLICIES:
                raise SieveError(
                    f"{self.config.policy.type} needs human clips of {chunk_size} frames. "
                    f"Mix again with --chunk_size={chunk_size}."
                )
            say("So chunks may run past the end of a clip, and those steps get no loss.")
            chunk_size = min(chunk_size, self.mix.recipe["settings"]["chunk_size"])
        return WeightedSampler(self.mix.weights(chunk_size), kwargs["seed"])

    def make_policy(self, cfg: Any, **kwargs: Any) -> Any:
        if self.mix is None:
            return make_policy(cfg=cfg, **kwargs)
        state_width, action_width = (len(self.mix.names(key)) for key in (STATE, ACTION))
        if STATE in (cfg.input_features or {}):
            cfg.input_features[STATE].shape = (state_width,)
        if cfg.type in FLOW_POLICIES:
            policy = self._wide_policy(
                cfg, max(state_width, cfg.max_state_dim), max(action_width, cfg.max_action_dim), kwargs
            )
        elif (
            getattr(cfg, "max_action_dim", action_width) < action_width
            or getattr(cfg, "max_state_dim", state_width) < state_width
        ):
            raise SieveError(
                f"{cfg.type} is too narrow for {action_width} actions and {state_width} states. "
                f"Use {', '.join(MASKED_POLICIES)}."
            )
        else:
            policy = make_policy(cfg=cfg, **kwargs)
        if cfg.type == "pi05":
            cfg.tokenizer_max_length = max(
                cfg.tokenizer_max_length, TOKENS_FOR_INSTRUCTION + TOKENS_PER_STATE_VALUE * state_width
            )
        if cfg.type in MASKED_POLICIES:
            apply_masks(policy.get_base_model() if hasattr(policy, "get_base_model") else policy)
        return policy

    def make_pre_post_processors(self, policy_cfg: Any, **kwargs: Any) -> Any:
        before, after = make_pre_post_processors(policy_cfg=policy_cfg, **kwargs)
        for step in before.steps if self.mix is not None and policy_cfg.type == "pi05" else ():
            if hasattr(step, "max_length"):  # A checkpoint's own processors come with their old length.
                step.max_length = policy_cfg.tokenizer_max_length
        return before, after

    def _wide_policy(self, cfg: Any, state_width: int, action_width: int, kwargs: dict[str, Any]) -> Any:
        """A checkpoint is loaded at its own width. At any other, pi0 only warns and keeps random weights."""
        checkpoint: str | Path | None = kwargs.get("pretrained_path") or cfg.pretrained_path
        saved: Any = checkpoint and PreTrainedConfig.from_pretrained(checkpoint, revision=cfg.pretrained_revision)
        cfg.max_state_dim, cfg.max_action_dim = (
            (saved.max_state_dim, saved.max_action_dim) if saved else (state_width, action_width)
        )
        state_width, action_width = max(state_width, cfg.max_state_dim), max(action_width, cfg.max_action_dim)
        must_grow = (cfg.max_state_dim, cfg.max_action_dim) != (state_width, action_width)
        if must_grow and (self.config.peft is not None or cfg.use_peft):
            raise SieveError(
                f"A PEFT adapter cannot record a wider {cfg.type}. Train briefly without --peft, "
                "then adapt that checkpoint."
            )
        policy = make_policy(cfg=cfg, **kwargs)
        if must_grow:
            widen(policy, state_width, action_width)
            cfg.max_state_dim, cfg.max_action_dim = state_width, action_width
        return policy


def train(arguments: list[str]) -> None:
    training = MixTraining()
    replaced = {
        name: getattr(training, name)
        for name in ("make_train_eval_datasets", "make_policy", "make_pre_post_processors")
    }
    with (
        patch.multiple(lerobot_train, EpisodeAwareSampler=training.make_sampler, **replaced),
        patch.object(sys, "argv", ["lerobot-sieve train", *arguments]),
    ):
        lerobot_train.main()
