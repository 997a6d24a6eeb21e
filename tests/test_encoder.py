import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import av
import numpy as np
import pytest
import torch
from av.video.reformatter import ColorRange, Colorspace
from transformers import AutoVideoProcessor, VJEPA2Model

import lerobot_sieve
from lerobot_sieve import EncoderSettings, SieveError
from lerobot_sieve.dataset.reading.inspection import whole_episodes
from lerobot_sieve.dataset.reading.opening import open_dataset
from lerobot_sieve.demo.filming import film
from lerobot_sieve.demo.hands import Performance, perform
from lerobot_sieve.encoders import feature_keys, kernels, segments
from lerobot_sieve.encoders.colours import rgb_of
from lerobot_sieve.encoders.devices import Precision, fastest_precision
from lerobot_sieve.encoders.job import EncodingJob
from lerobot_sieve.encoders.models import find_model
from lerobot_sieve.encoders.pieces import Piece, Request
from lerobot_sieve.encoders.segments import describe_footage, segment_frames
from lerobot_sieve.encoders.settings import THUMBNAILS, VJEPA
from lerobot_sieve.encoders.thumbnails import describe_by_thumbnails
from lerobot_sieve.encoders.vjepa import PIXEL_MEAN, PIXEL_STD, VJepa
from lerobot_sieve.selection.page.command import command
from lerobot_sieve.selection.reproduce import select_flags
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support import engines
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.video.clip import Span
from lerobot_sieve.video.footage import VideoFootage, pictures_of
from lerobot_sieve.video.pictures import to_arrays
from lerobot_sieve.video.planes import in_batches
from tests.support import painted
from tests.support.damage import zero_packet
from tests.support.painted import CAMERA, MeanColours


def stock(folder, pixels):
    model = VJEPA2Model.from_pretrained(folder, crop_size=pixels.shape[-1]).eval()
    with torch.inference_mode():
        tokens = model(pixels, skip_predictor=True).last_hidden_state
    return tokens.view(len(pixels), 4, -1, tokens.shape[-1]).mean(2)[:, [0, 2, 3]].flatten(1)


def normalised(clips):
    return ((torch.from_numpy(clips) / 255 - torch.tensor(PIXEL_MEAN)) / torch.tensor(PIXEL_STD)).permute(0, 1, 4, 2, 3)


@pytest.mark.parametrize("side", [32, 80])
def test_fp32_equals_stock_at_any_size(tiny_vjepa, side):
    clips = np.random.default_rng(0).integers(256, size=(3, 8, side, side, 3), dtype=np.uint8)
    ours = VJepa(tiny_vjepa, "cpu", Precision.FP32).encode(clips)
    np.testing.assert_allclose(ours, stock(tiny_vjepa, normalised(clips)), atol=2e-4)


def test_the_real_model_agrees_with_stock_from_video_to_features(tmp_path):
    rng = np.random.default_rng(0)
    model = find_model(VJEPA)
    pictures = list(film(perform(Performance("", "wipe"), 10, rng), rng, 5))
    painted.write_video(tmp_path / "clip.mp4", [picture.repeat(4, 0).repeat(4, 1) for picture in pictures])
    footage = VideoFootage(Span(tmp_path / "clip.mp4", len(pictures), 10), np.arange(8) * 3)
    job = EncodingJob(model, 256, "cpu")
    [encoded] = engines.run(job, [[Request(Piece(0, 0, 1), footage)]])
    [stored] = encoded.arrays.values()
    processor = AutoVideoProcessor.from_pretrained(model.folder(also=("video_preprocessor_config.json",)))
    expected = stock(model.folder(), processor(pictures_of(footage), return_tensors="pt").pixel_values_videos)
    assert torch.cosine_similarity(torch.tensor(stored).float(), expected) > 0.999


def test_a_cpu_held_to_avx2_stays_in_fp32(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert fastest_precision(torch.device("cpu")) is Precision.FP32


def test_frames_are_evenly_spaced_within_each_segment():
    assert segment_frames(np.array([15, 16]), 20).tolist() == [
        list(range(0, 15, 2)),
        [15] * 8,
        [16, 16, 17, 17, 18, 18, 19, 19],
    ]


def test_features_are_keyed_by_content_and_settings(v2, tmp_path):
    def clips_encoded(root, **settings):
        encoder = MeanColours()
        lerobot_sieve.select(root, encoder=encoder, cache_dir=tmp_path / "cache", **settings)
        return encoder.clips

    assert clips_encoded(v2, episodes=[0, 1, 2, 3]) == 12
    assert clips_encoded(v2) == 6
    assert clips_encoded(shutil.copytree(v2, tmp_path / "moved"), keep=0.2) == 0
    assert clips_encoded(lerobot_sieve.select(v2, 1, method="random").write(tmp_path / "repacked")) == 0
    painted.write_video(painted.v2_video(v2, 0), [painted.paint(9, frame) for frame in range(painted.LENGTHS[0])])
    assert clips_encoded(v2) == 3
    assert clips_encoded(v2, gripper=["none"]) == 6


def test_an_interrupted_run_resumes(tmp_path):
    class Interrupted(MeanColours):
        def encode(self, clips):
            if self.clips:
                raise KeyboardInterrupt
            return super().encode(clips)

    root = painted.write_v2(tmp_path / "towels", (20,) * 12)
    first = Interrupted()
    second = MeanColours()
    with pytest.raises(KeyboardInterrupt):
        lerobot_sieve.select(root, encoder=first, cache_dir=tmp_path / "cache")
    lerobot_sieve.select(root, encoder=second, cache_dir=tmp_path / "cache")
    assert (first.clips, second.clips) == (18, 18)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p"])
@pytest.mark.parametrize("standard", [Colorspace.ITU601, Colorspace.ITU709])
@pytest.mark.parametrize("colour_range", [ColorRange.MPEG, ColorRange.JPEG])
def test_colours_are_those_that_ffmpeg_gives(pixels, standard, colour_range):
    frame = av.VideoFrame(224, 126, pixels)
    frame.colorspace = standard
    frame.color_range = colour_range
    rng = np.random.default_rng(0)
    for plane in frame.planes:
        plane.update(rng.bytes(plane.buffer_size))
    [batch] = in_batches([frame])
    [ours] = rgb_of(batch, torch.device("cpu")).permute(0, 2, 3, 1)
    np.testing.assert_array_equal(ours, next(to_arrays([frame])))


def test_a_later_torch_gets_only_public_calls(tiny_vjepa, monkeypatch):
    clips = np.random.default_rng(0).integers(256, size=(2, 8, 32, 32, 3), dtype=np.uint8)
    expected = stock(tiny_vjepa, normalised(clips))
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.100.0"))
    monkeypatch.delattr(kernels, "_packed_linear")
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    monkeypatch.delattr(torch.cpu, "_is_amx_tile_supported")
    np.testing.assert_allclose(VJepa(tiny_vjepa, "cpu").encode(clips), expected, atol=2e-4)


def test_a_gpu_gets_long_calls_and_the_same_features(v2, tmp_path, monkeypatch):
    one_by_one = described(inspected(v2), MeanColours(), tmp_path / "first")[0]
    monkeypatch.setattr(segments, "SEGMENTS_PER_ITEM", 2)
    monkeypatch.setattr(EncodingJob, "least_segments_per_call", 1000)
    encoder = Mock(wraps=MeanColours(), cache_key="colours")
    at_once = described(inspected(v2), encoder, tmp_path / "second")[0]
    assert encoder.encode.call_count == 1
    np.testing.assert_array_equal(np.concatenate(list(at_once)), np.concatenate(list(one_by_one)))


def inspected(root):
    return whole_episodes(open_dataset(root), skip_broken=False, cache_dir=root.parent / "inspected")


def described(dataset, encoder, cache_dir):
    """With a cut every other frame."""
    cuts = {episode.index: np.arange(2, episode.length, 2) for episode in dataset.episodes}
    job = EncodingJob(encoder, painted.SIDE, "cpu")
    return describe_footage(dataset, CAMERA, cuts, job, Cache(cache_dir, "features"), "local")


def test_a_long_episode_is_decoded_in_pieces_that_may_finish_in_any_order(tmp_path, monkeypatch):
    sizes = []

    def backwards(job, items, engine):
        for item in reversed(list(items)):
            loaded = job.load(item)
            sizes.append(sum(map(len, loaded.arrays.values())))
            yield from job.compute([loaded])

    monkeypatch.setattr(engines, "run", backwards)
    lengths = (20, 250, 20)
    root = painted.write_v2(tmp_path / "towels", lengths)
    features, broken = described(inspected(root), MeanColours(), tmp_path / "cache")
    assert not broken and sum(sizes) == 145 and max(sizes) < 32
    by_episode = np.split(np.array(painted.all_pictures(root)), np.cumsum(lengths)[:-1])
    for found, pictures in zip(features, by_episode, strict=True):
        clips = pictures[segment_frames(np.arange(2, len(pictures), 2), len(pictures))]
        np.testing.assert_array_equal(found, MeanColours().encode(clips).astype(np.float32))


def test_one_damaged_piece_breaks_its_episode_and_no_other(tmp_path):
    root = painted.write_v2(tmp_path / "towels", (20, 120, 20))
    dataset = inspected(root)
    zero_packet(painted.v2_video(root, 1), 70)  # Only now, to stand for damage that shows only in decoding.
    for _ in range(2):  # No part of it may be cached as the whole.
        features, broken = described(dataset, MeanColours(), tmp_path / "cache")
        assert list(broken) == [1] and [len(vectors) for vectors in features] == [10, 10]


def test_progress_bars_count_only_what_they_visit(v2, tmp_path, monkeypatch):
    totals = {}

    def counted(items, description, total):
        totals[description] = total
        visited = list(items)
        assert len(visited) == total
        return visited

    described(inspected(v2), MeanColours(), tmp_path / "cache")
    painted.write_video(painted.v2_video(v2, 2), [painted.paint(9, frame) for frame in range(painted.LENGTHS[2])])
    monkeypatch.setattr(feature_keys, "track", counted)
    monkeypatch.setattr(segments, "track", counted)
    described(inspected(v2), MeanColours(), tmp_path / "cache")
    assert totals == {"Looking up features": 6, "Reading video": 1, "Describing segments": 10}


def modules_loaded_by(*flags):
    script = "import sys; from lerobot_sieve.cli.main import main; assert main(sys.argv[1:]) == 0; print(*sys.modules)"
    finished = subprocess.run(
        [sys.executable, "-c", script, "select", *flags], check=True, capture_output=True, text=True
    )
    return set(finished.stdout.splitlines()[-1].split())


def test_a_small_source_is_not_enlarged_and_another_budget_loads_no_model(v2, tiny_vjepa):
    selection = lerobot_sieve.select(v2, encoder=EncoderSettings(model=str(tiny_vjepa)))
    assert selection.recipe["described_by"]["image_size"] == painted.SIDE
    assert str(tiny_vjepa.parent) not in str(selection.recipe)
    for flag in (f"--encoder.model={tiny_vjepa}", "--method=random", "--method=shortest"):
        loaded = modules_loaded_by(f"--root={v2}", "--keep=0.3", flag)
        assert not {"torch", "sklearn", "lerobot", "pandas", "huggingface_hub"} & loaded


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({}, THUMBNAILS),
        ({"method": "paper"}, VJEPA),
        ({"encoder": {"image_size": 64}}, VJEPA),
        ({"method": "paper", "encoder": {"model": THUMBNAILS}}, THUMBNAILS),
        ({"encoder": {"model": "me/mine"}}, "me/mine"),
    ],
)
def test_what_describes_the_segments(settings, model):
    assert SelectSettings(**settings).model == model


def test_a_first_default_run_loads_no_model_and_names_none_in_its_command(v2, tmp_path):
    flags = [f"--root={v2}", f"--new_root={tmp_path}/out", f"--cache_dir={tmp_path}/cache"]
    assert not {"torch", "lerobot", "huggingface_hub"} & modules_loaded_by(*flags)
    recipe = json.loads((tmp_path / "out/meta/sieve/recipe.json").read_bytes())
    assert recipe["described_by"] == {"model": THUMBNAILS, "camera": CAMERA}
    assert recipe["settings"]["encoder"]["model"] == THUMBNAILS and select_flags(recipe) == {"root": v2.name}


def test_a_folder_named_thumbnails_is_not_taken_for_a_model(v2, tmp_path, monkeypatch):
    (tmp_path / THUMBNAILS).mkdir()
    monkeypatch.chdir(tmp_path)
    assert "encoder.model" not in command(lerobot_sieve.select(v2))["flags"]


def test_a_recipe_of_format_1_is_reproduced_with_its_video_model():
    recipe = json.loads((Path(__file__).parent / "released/format-1/subset/meta/sieve/recipe.json").read_bytes())
    recipe["settings"]["method"] = "sieve"
    assert select_flags(recipe)["encoder.model"] == VJEPA


def test_thumbnails_tell_scenes_apart_and_not_their_lighting(tmp_path):
    rng = np.random.default_rng(0)
    table, other = rng.integers(40, 160, (2, 4, 4, 3)).repeat(painted.SIDE // 4, 1).repeat(painted.SIDE // 4, 2)
    root = painted.write_v2(tmp_path / "towels", (20, 20, 20))
    for episode, scene in enumerate((table, [1.5, 1.2, 0.8] * table, other)):
        painted.write_video(painted.v2_video(root, episode), [scene.astype(np.uint8)] * 20)
    cuts = dict.fromkeys(range(3), np.array([7]))
    (usual, bright, elsewhere), broken = describe_by_thumbnails(
        inspected(root), CAMERA, cuts, Cache(tmp_path, "c"), "local"
    )
    assert not broken and len(usual) == 2
    assert 10 * np.linalg.norm(bright - usual) < np.linalg.norm(elsewhere - usual)


def test_ready_embeddings_replace_the_encoder(v2):
    by_frame = [painted.motion(episode, length) for episode, length in enumerate(painted.LENGTHS)]
    from_column = lerobot_sieve.select(v2, embeddings="observation.state")
    assert lerobot_sieve.select(v2, embeddings=by_frame).episodes == from_column.episodes
    assert lerobot_sieve.select(v2, embeddings=np.eye(6)).table["cuts"].to_pylist() == [[]] * 6
    with pytest.raises(SieveError, match="episode 1"):
        lerobot_sieve.select(v2, embeddings=[by_frame[0]] * 6)
