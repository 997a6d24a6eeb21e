"""Run lerobot-train itself, with its makers of datasets, sampler, policy and processors replaced.

The files here whose names start with lerobot_ hold all that depends on lerobot's internals.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lerobot.configs import PreTrainedConfig
from lerobot.configs.train import TrainPipelineConfig
from lerobot.datasets import EpisodeAwareSampler, LeRobotDataset, make_train_eval_datasets
from lerobot.policies import PreTrainedPolicy, make_policy, make_pre_post_processors
from lerobot.processor import PolicyProcessorPipeline
from lerobot.scripts import lerobot_train

from lerobot_sieve.dataset.mix_columns import ACTION, IS_HUMAN, STATE
from lerobot_sieve.dataset.reading.opening import HubId, open_store
from lerobot_sieve.mixing.clips import Draws
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.training.embodiment import embodiment_of
from lerobot_sieve.training.lerobot_dataset import LeRobotMix
from lerobot_sieve.training.lerobot_masks import FLOW_POLICIES, MASKED_POLICIES, apply_masks
from lerobot_sieve.training.lerobot_policies import CoTrained, as_stock, save_as_co_trained
from lerobot_sieve.training.lerobot_steps import add_steps
from lerobot_sieve.training.lerobot_widths import Widths, padded_widths, set_padded_widths, widen
from lerobot_sieve.training.sampler import WeightedSampler

# pi0.5 spells its state out in the prompt, and silently cuts what does not fit. A value is a space and up to three
# digits. With these two, its own 200 tokens are the room for its own 32 values.
TOKENS_PER_STATE_VALUE = 4
TOKENS_FOR_INSTRUCTION = 72
# If fewer of the human frames can be used, a few long clips would get all the human draws. It was not tuned.
MIN_USABLE_SHARE = 0.5
PLUGIN = "lerobot_policy_sieve"


def train(arguments: list[str]) -> None:
    """`arguments` are lerobot-train's own flags."""
    training = MixTraining()
    replaced_makers = patch.multiple(
        lerobot_train,
        make_train_eval_datasets=training.make_train_eval_datasets,
        EpisodeAwareSampler=training.make_sampler,
        make_policy=training.make_policy,
        make_pre_post_processors=training.make_pre_post_processors,
        submit_to_hf=partial(_submit_unless_a_mix, lerobot_train.submit_to_hf),
    )
    replaced_arguments = patch.object(sys, "argv", ["lerobot-sieve train", *arguments])
    with replaced_makers, replaced_arguments:
        lerobot_train.main()


def _submit_unless_a_mix(submit: Callable[[TrainPipelineConfig], None], config: TrainPipelineConfig) -> None:
    """The job would run stock lerobot-train, which learns the mix without its weights, its masks or the robot."""
    dataset = config.dataset
    is_local = dataset.root is not None and Path(dataset.root, "meta/info.json").is_file()
    store = open_store(Path(dataset.root)) if is_local else open_store(HubId(dataset.repo_id), dataset.revision)
    if IS_HUMAN in store.json("meta/info.json")["features"]:
        raise SieveError(
            "--job.target starts stock lerobot-train, which ignores a mix's weights and masks. Push the mix, and run "
            "this command without --job.target in a job of your own: see docs/trainers/lerobot.md."
        )
    submit(config)


class MixTraining:
    """Each public method takes the arguments of the lerobot function that it replaces, and passes them on.

    Until a mix is loaded, each does just what lerobot's would.
    """

    def __init__(self) -> None:
        self.mix: LeRobotMix | None = None
        self.policy_type = ""
        self.is_peft_asked = False

    def make_train_eval_datasets(self, config: TrainPipelineConfig) -> tuple[LeRobotDataset, LeRobotDataset | None]:
        training, held_out = make_train_eval_datasets(config)
        is_mix = IS_HUMAN in training.meta.features
        if isinstance(config.policy, CoTrained):
            if not is_mix:
                raise SieveError("A co-trained checkpoint can be trained further only on a mix. Mix this dataset.")
            config.policy = as_stock(config.policy)
        if not is_mix:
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
        self.mix = LeRobotMix(training, joined)
        self.policy_type = config.policy.type
        self.is_peft_asked = config.peft is not None
        if held_out:
            held_out = LeRobotMix(held_out, joined)
        return self.mix, held_out

    def make_sampler(self, *arguments: object, **keywords: Any) -> EpisodeAwareSampler | WeightedSampler:
        is_for_training = keywords.get("shuffle")
        if self.mix is None or not is_for_training:
            return EpisodeAwareSampler(*arguments, **keywords)
        dropped = {name: keywords.get(name, 0) for name in ("drop_n_first_frames", "drop_n_last_frames")}
        weights = self.mix.weights(self._chunk_that_must_fit(self.mix), **dropped)
        if not weights.any():
            raise SieveError(f"{self.policy_type} drops every frame of these episodes. They are too short for it.")
        say(Draws.of(weights, self.mix.is_human).in_words(self.mix.recipe["settings"]["human_share"]))
        return WeightedSampler(weights, keywords["seed"])

    def make_policy(self, cfg: PreTrainedConfig, **keywords: object) -> PreTrainedPolicy:
        make_stock_policy = partial(make_policy, cfg=cfg, **keywords)
        if self.mix is None:
            return make_stock_policy()
        widths = Widths(state=len(self.mix.names(STATE)), action=len(self.mix.names(ACTION)))
        if STATE in (cfg.input_features or {}):
            cfg.input_features[STATE].shape = (widths.state,)

        if cfg.type in FLOW_POLICIES:
            checkpoint = keywords.get("pretrained_path") or cfg.pretrained_path
            policy = self._wide_policy(cfg, widths, checkpoint, make_stock_policy)
        else:
            _refuse_if_too_narrow(cfg, widths)
            policy = make_stock_policy()

        if cfg.type == "pi05":
            prompt_length = TOKENS_FOR_INSTRUCTION + TOKENS_PER_STATE_VALUE * widths.state
            cfg.tokenizer_max_length = max(cfg.tokenizer_max_length, prompt_length)
        if cfg.type in MASKED_POLICIES:
            if hasattr(cfg, "action_feature_names"):  # lerobot-rollout puts the robot's joints in this order.
                cfg.action_feature_names = self.mix.names(ACTION)[self.mix.recipe["shared_widths"][ACTION] :]
            save_as_co_trained(cfg, self.mix.recipe["shared_widths"])
            is_peft_adapter = hasattr(policy, "get_base_model")
            apply_masks(policy.get_base_model() if is_peft_adapter else policy)
        return policy

    def make_pre_post_processors(
        self, policy_cfg: PreTrainedConfig, **keywords: object
    ) -> tuple[PolicyProcessorPipeline, PolicyProcessorPipeline]:
        preprocessor, postprocessor = make_pre_post_processors(policy_cfg=policy_cfg, **keywords)
        if self.mix is not None and policy_cfg.type == "pi05":
            for step in preprocessor.steps:
                if hasattr(step, "max_length"):  # A checkpoint's own processors come with their old length.
                    step.max_length = policy_cfg.tokenizer_max_length
        if self.mix is not None and policy_cfg.type in MASKED_POLICIES:
            add_steps(preprocessor, postprocessor, embodiment_of(Path(str(self.mix.root))))
            if find_spec(PLUGIN) is None:
                say(f"lerobot's commands will load this checkpoint only where {PLUGIN} is installed: see the README.")
        return preprocessor, postprocessor

    def _chunk_that_must_fit(self, mix: LeRobotMix) -> int:
        """How many frames must be left in its clip for a human frame to be drawn."""
        usable_share = mix.share_holding(mix.chunk_size)
        if usable_share < 1:
            say(
                f"{1 - usable_share:.0%} of the human frames are in clips shorter than this policy's chunk. "
                f"Mix with --chunk_size={mix.chunk_size} to use them in full."
            )
        if usable_share >= MIN_USABLE_SHARE:
            return mix.chunk_size
        if self.policy_type not in MASKED_POLICIES:
            raise SieveError(
                f"{self.policy_type} needs human clips of {mix.chunk_size} frames. "
                f"Mix again with --chunk_size={mix.chunk_size}."
            )
        say("So chunks may run past the end of a clip, and those steps get no loss.")
        return min(mix.chunk_size, mix.recipe["settings"]["chunk_size"])

    def _wide_policy(
        self,
        cfg: PreTrainedConfig,
        mix_widths: Widths,
        checkpoint: object,
        make_stock_policy: Callable[[], PreTrainedPolicy],
    ) -> PreTrainedPolicy:
        """A checkpoint is loaded at its own width, then widened. At any other, pi0 warns and keeps random weights."""
        needed = mix_widths.at_least(padded_widths(cfg))
        loaded = needed
        if checkpoint:
            loaded = padded_widths(PreTrainedConfig.from_pretrained(checkpoint, revision=cfg.pretrained_revision))
        final = needed.at_least(loaded)
        must_grow = final != loaded
        if must_grow and (self.is_peft_asked or cfg.use_peft):
            raise SieveError(
                f"A PEFT adapter cannot record a wider {cfg.type}. Train briefly without --peft, "
                "then adapt that checkpoint."
            )
        set_padded_widths(cfg, loaded)
        policy = make_stock_policy()
        if must_grow:
            widen(policy, final)
            set_padded_widths(cfg, final)
        return policy


def _refuse_if_too_narrow(cfg: PreTrainedConfig, widths: Widths) -> None:
    """Only some policies have a limit."""
    max_action = getattr(cfg, "max_action_dim", widths.action)
    max_state = getattr(cfg, "max_state_dim", widths.state)
    if max_action < widths.action or max_state < widths.state:
        raise SieveError(
            f"{cfg.type} is too narrow for {widths.action} actions and {widths.state} states. "
            f"Use {', '.join(MASKED_POLICIES)}."
        )
