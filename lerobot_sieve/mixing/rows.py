"""How a robot's episode and a human's each fill the columns of a mix, apart from the weight and the quality."""

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import empty_values
from lerobot_sieve.dataset.mix_columns import CAMERA_MASK, IS_HUMAN, MASKS, OWN
from lerobot_sieve.mixing.schema import MixSchema, MotionColumn
from lerobot_sieve.mixing.shared import SharedValues

Columns = dict[str, np.ndarray | pa.Array]  # One episode's rows, by column.
INSTRUCTION_WORDS = ("task", "instruction", "description", "language")


def robot_rows(schema: MixSchema, shared: SharedValues, stored: Columns) -> Columns:
    """`stored` is the episode's rows as the robot's dataset has them."""
    columns = {new_name: stored[old_name] for old_name, new_name in schema.renamed.items()}
    for key in schema.cameras:
        if key in stored:  # Images are in the rows, and video is not.
            columns[key] = stored[key]
    for motion in (schema.action, schema.state):
        own = _own_values(motion, stored, len(shared))
        columns.update(_motion_rows(schema, motion, shared, own, is_human=False))
    return _with_flags(schema, columns, len(shared), is_human=False)


def human_rows(schema: MixSchema, shared: SharedValues, *, images: Columns, like: Columns, task_index: int) -> Columns:
    """`like` is the result of `robot_rows` for any episode. It gives the types of the placeholders."""
    count = len(shared)
    columns = dict(images)
    for name in schema.renamed.values():
        columns[name] = _stand_in(schema, name, like[name], count, task_index)
    for motion in (schema.action, schema.state):
        own = np.zeros((count, len(motion.own_names)))
        columns.update(_motion_rows(schema, motion, shared, own, is_human=True))
    return _with_flags(schema, columns, count, is_human=True)


def _own_values(motion: MotionColumn, stored: Columns, count: int) -> np.ndarray:
    """(rows, own values)"""
    if not motion.own:
        return np.zeros((count, 0))
    return np.hstack([np.reshape(stored[name], (count, -1)) for name in motion.own])


def _motion_rows(
    schema: MixSchema, motion: MotionColumn, shared: SharedValues, own: np.ndarray, *, is_human: bool
) -> Columns:
    """The columns of `motion.features`."""
    shared_values = shared.by_column[motion.key]
    columns: Columns = {motion.key: shared_values}
    if motion.own:
        columns[OWN[motion.key]] = own.astype(motion.own_dtype)
    if schema.is_joined:
        columns[motion.key] = np.hstack([shared_values, own], dtype=np.float32, casting="unsafe")
        columns[MASKS[motion.key]] = np.hstack([np.full(shared_values.shape, True), np.full(own.shape, not is_human)])
    return columns


def _stand_in(
    schema: MixSchema, name: str, example: np.ndarray | pa.Array, count: int, task_index: int
) -> np.ndarray | pa.Array:
    """What a human's rows hold in one of the robot's other columns."""
    if not isinstance(example, np.ndarray):
        return empty_values(example.type, count)
    shape = (count, *example.shape[1:])
    if name not in schema.task_columns:
        return np.zeros(shape, example.dtype)
    # It points into the task list: at the instruction, or else at a fixed label such as "valid".
    if any(word in name for word in INSTRUCTION_WORDS):
        return np.full(shape, task_index, example.dtype)
    return np.full(shape, example[0], example.dtype)


def _with_flags(schema: MixSchema, columns: Columns, count: int, *, is_human: bool) -> Columns:
    """These columns and the two that say what is real, in the schema's order."""
    flagged = columns | {IS_HUMAN: np.full(count, is_human)}
    if schema.cameras:
        is_real = [key == schema.head_camera or not is_human for key in schema.cameras]
        flagged[CAMERA_MASK] = np.tile(is_real, (count, 1))
    return {name: flagged[name] for name in schema.features if name in flagged}
