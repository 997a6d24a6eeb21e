"""A robot that records joint angles: the example pincher, pulling a drawer."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import painted

EXAMPLES = Path(__file__).parents[2] / "examples"
JOINTS = ("reach", "sway", "roll", "close")
LENGTHS = (24, 24, 24)


def pincher_states(episode):
    """(frames, JOINTS)"""
    seconds = np.arange(LENGTHS[episode]) / painted.FPS
    reach = -0.1 * seconds
    sway = 0.01 * seconds
    roll = np.full_like(seconds, 0.02 * episode)
    close = 55 + seconds
    return np.column_stack([reach, sway, roll, close]).astype(np.float32)


def write_pincher(root, order=JOINTS):
    """A v2.1 dataset whose values lie in this order, each under its joint's name."""
    painted.write_v2(root, LENGTHS)
    positions = [JOINTS.index(joint) for joint in order]
    vector = {"dtype": "float32", "shape": [len(order)], "names": [f"{joint}.pos" for joint in order]}
    columns = ("observation.state", "action")
    painted.edit_json(root / "meta/info.json", lambda info: info["features"].update(dict.fromkeys(columns, vector)))
    for episode in range(len(LENGTHS)):
        table = pq.read_table(painted.v2_rows(root, episode))
        values = pa.array(list(pincher_states(episode)[:, positions]))
        for column in columns:
            table = table.set_column(table.column_names.index(column), column, values)
        pq.write_table(table, painted.v2_rows(root, episode))
    return root
