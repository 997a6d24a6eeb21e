"""Two processor steps, which lerobot saves with a checkpoint and runs around its policy.

Importing this module registers them. lerobot's commands import it through the package lerobot_policy_sieve.
"""

from dataclasses import dataclass

import torch
from lerobot.configs import PipelineFeatureType, PolicyFeature
from lerobot.processor import (
    ObservationProcessorStep,
    PolicyActionProcessorStep,
    PolicyProcessorPipeline,
    ProcessorStepRegistry,
    RenameObservationsProcessorStep,
)
from torch import Tensor

from lerobot_sieve.dataset.mix_columns import ACTION, STATE
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.training.embodiment import Embodiment, Translator

PipelineFeatures = dict[PipelineFeatureType, dict[str, PolicyFeature]]


# Checkpoints store the names and the fields of these two, so neither may change.
@ProcessorStepRegistry.register(name="lerobot_policy_sieve.policy_state")
@dataclass
class PolicyStateStep(ObservationProcessorStep):
    """Puts the shared values before the robot's own state. A state that has them, as in training, stays as it is."""

    embodiment: Embodiment

    def __post_init__(self) -> None:
        self._translator = Translator(self.embodiment)
        self._joined_width = self.embodiment["shared_widths"][STATE] + self.embodiment["own_widths"].get(STATE, 0)

    def observation(self, observation: dict[str, Tensor]) -> dict[str, Tensor]:
        if STATE in observation and observation[STATE].shape[-1] == self._joined_width:
            return observation
        given = {key: observation[key] for key in self._translator.columns if key in observation}
        first = next(iter(given.values()), torch.zeros(0))
        leading_shape = first.shape[:-1]  # A batch, or nothing.
        by_frame = {
            key: values.float().cpu().reshape(leading_shape.numel(), -1).numpy() for key, values in given.items()
        }
        state = torch.from_numpy(self._translator.policy_state(by_frame))
        if state.shape[1] != self._joined_width:
            raise SieveError(
                f"The robot's state gives {state.shape[1]} values, where the policy takes {self._joined_width}."
            )
        return observation | {STATE: state.reshape(*leading_shape, -1).to(first.device)}

    def get_config(self) -> dict[str, object]:
        return {"embodiment": self.embodiment}

    def transform_features(self, features: PipelineFeatures) -> PipelineFeatures:
        return _with_width(features, PipelineFeatureType.OBSERVATION, STATE, self._joined_width)


@ProcessorStepRegistry.register(name="lerobot_policy_sieve.robot_action")
@dataclass
class RobotActionStep(PolicyActionProcessorStep):
    """Drops the shared values from the policy's action, since lerobot sends values to the joints by position."""

    shared_width: int
    own_width: int

    def action(self, action: Tensor) -> Tensor:
        return action[..., self.shared_width :]

    def get_config(self) -> dict[str, object]:
        return {"shared_width": self.shared_width, "own_width": self.own_width}

    def transform_features(self, features: PipelineFeatures) -> PipelineFeatures:
        return _with_width(features, PipelineFeatureType.ACTION, ACTION, self.own_width)


def add_steps(
    preprocessor: PolicyProcessorPipeline, postprocessor: PolicyProcessorPipeline, embodiment: Embodiment
) -> None:
    """In place of any that the pipelines have from an earlier run."""
    before = [step for step in preprocessor.steps if not isinstance(step, PolicyStateStep)]
    is_renamed_first = bool(before) and isinstance(before[0], RenameObservationsProcessorStep)
    before.insert(int(is_renamed_first), PolicyStateStep(embodiment))
    preprocessor.steps = before

    after = [step for step in postprocessor.steps if not isinstance(step, RobotActionStep)]
    slicing = RobotActionStep(embodiment["shared_widths"][ACTION], embodiment["own_widths"].get(ACTION, 0))
    postprocessor.steps = [*after, slicing]


def _with_width(features: PipelineFeatures, kind: PipelineFeatureType, key: str, width: int) -> PipelineFeatures:
    if key not in features.get(kind, {}):
        return features
    return features | {kind: features[kind] | {key: PolicyFeature(features[kind][key].type, (width,))}}
