"""Cut a v2.1 dataset into sittings, and change them as other recorders and other days would."""

import json
import shutil

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import painted


def piece_of(root, folder, episodes, version="v2.1"):
    """These episodes, numbered from zero. The files are copied, so none of our code has touched them."""
    info = json.loads((root / "meta/info.json").read_text())
    listed = {record["episode_index"]: record for record in painted.read_lines(root / "meta/episodes.jsonl")}
    (folder / "meta").mkdir(parents=True)
    shutil.copy(root / "meta/tasks.jsonl", folder / "meta")
    for new, old in enumerate(episodes):
        for path in root.glob(f"*/**/episode_{old:06d}.*"):
            copy = folder / path.relative_to(root).with_stem(f"episode_{new:06d}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            if copy.suffix == ".parquet":
                painted.set_column(copy, "episode_index", lambda values, new=new: [new] * len(values))
    records = [listed[old] | {"episode_index": new} for new, old in enumerate(episodes)]
    painted.write_lines(folder / "meta/episodes.jsonl", records)
    totals = {"total_episodes": len(records), "total_frames": sum(record["length"] for record in records)}
    changes = {"codebase_version": version, "splits": {"train": f"0:{len(records)}"}}
    (folder / "meta/info.json").write_text(json.dumps(info | totals | changes))
    return folder


def edit_info(root, **changes):
    painted.edit_json(root / "meta/info.json", lambda info: info.update(changes))
    return root


def edit_feature(root, key, **changes):
    painted.edit_json(root / "meta/info.json", lambda info: info["features"][key].update(changes))
    return root


def edit_values(root, key, change):
    """`change` takes and gives an episode's (frames, width)."""
    for path in root.glob("data/*/*.parquet"):
        painted.set_column(path, key, lambda rows: list(change(np.array(rows, np.float32))))
    return root


def add_column(root, key, dtype, values_of):
    """`values_of` takes an episode's index and its length."""
    for episode, path in enumerate(sorted(root.glob("data/*/*.parquet"))):
        table = pq.read_table(path)
        pq.write_table(table.append_column(key, pa.array(values_of(episode, len(table)))), path)
    feature = {"dtype": dtype, "shape": [1], "names": None}
    painted.edit_json(root / "meta/info.json", lambda info: info["features"].update({key: feature}))
    return root


def reorder(root, key, order):
    names = json.loads((root / "meta/info.json").read_text())["features"][key]["names"]
    edit_feature(root, key, names=[names[at] for at in order])
    return edit_values(root, key, lambda values: values[:, order])


def rename_camera(root, old, new):
    for folder in list(root.glob(f"videos/*/{old}")):
        folder.rename(folder.with_name(new))
    painted.edit_json(root / "meta/info.json", lambda info: info["features"].update({new: info["features"].pop(old)}))
    return root


def film_again(root, change=lambda picture: picture, codec="h264"):
    fps = json.loads((root / "meta/info.json").read_text())["fps"]
    for path in root.glob("videos/**/*.mp4"):
        with av.open(str(path)) as container:
            pictures = [change(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
        painted.write_video(path, pictures, codec, fps)
    return root


def evening(picture):
    """Dimmer and warmer."""
    return (picture * np.array([0.65, 0.5, 0.35], np.float32)).astype(np.uint8)
