import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from smartbed_core.errors import ModelError
from smartbed_core.mat import GRID_27X64
from smartbed_core.pose import JOINTS
from smartbed_ingest.recordings import ReadOptions
from smartbed_service.cli.model.commands import app
from smartbed_simulator.sampling import sample
from smartbed_training.coco import labelled_clips
from smartbed_training.recipe import RECIPES, load_recipe

RECIPE = """
seed = 1
simulated_frames = 32
[phases.tuned]
start_from = "shipped-weights"
simulated = 8
own = 8
schedule = { steps = 3, learning_rate = 1e-5 }
"""


def model(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def made():
    return sample(4, 12, GRID_27X64, severity=0)


def coco(joints, names=JOINTS):
    pixels = np.dstack([(joints[..., :2] + 0.5) * 12, np.full(joints.shape[:2], 2)])
    return {
        "images": [
            {"id": i, "file_name": f"frame-{3 * i:06d}.png", "width": 324, "height": 768}
            for i in range(len(joints))
        ],
        "annotations": [
            {"image_id": i, "category_id": 1, "keypoints": points.ravel().tolist()}
            for i, points in enumerate(pixels)
        ],
        "categories": [{"id": 1, "keypoints": list(names)}],
    }


def clip_of(labels, path):
    path.write_text(json.dumps(labels), "utf-8-sig")
    np.save(recording := path.with_suffix(".npy"), np.zeros((12, 64, 27)))
    return labelled_clips(recording, ReadOptions(seen_from="above"), path)[0]


def test_the_pictures_of_a_folder_lead_back_to_their_recordings(made, tmp_path):
    (folder := tmp_path / "study" / "S1").mkdir(parents=True)
    for name, frames in ("1.npy", made.frames[:2]), ("11.npy", made.frames[2:]):
        np.save(folder / name, frames)
    model("pictures", folder.parent, "--seen-from", "above", "--every", 1, "--out", tmp_path)
    labels = coco(made.joints)
    pictures = sorted(tmp_path.glob("*.png"), key=lambda path: (len(path.name), path))
    for image, picture in zip(labels["images"], pictures, strict=True):
        image["file_name"] = f"upload/3f2a-{picture.name}"
    (path := folder.parent / "labels.json").write_text(json.dumps(labels))
    clips = labelled_clips(folder.parent, ReadOptions(seen_from="above"), path)
    assert np.array_equal(np.concatenate([clip.frames for clip in clips]), made.frames)
    joints = np.concatenate([clip.joints for clip in clips])
    np.testing.assert_allclose(joints, made.joints[..., :2], atol=1e-4)


def test_labels_on_enlarged_pictures_come_back_in_cells(made, tmp_path):
    clip = clip_of(coco(made.joints), tmp_path / "labels.json")
    np.testing.assert_allclose(clip.joints[::3], made.joints[..., :2], atol=1e-4)
    assert np.isnan(clip.joints[1]).all()


def test_cocos_own_names_give_a_head_and_a_neck(made, tmp_path):
    labels = coco(made.joints, ["nose", "left_eye", *JOINTS[2:]])
    labels["annotations"][0]["keypoints"][-1] = 0
    joints = clip_of(labels, tmp_path / "labels.json").joints[0]
    np.testing.assert_allclose(joints[0], made.joints[0, 0, :2], atol=1e-4)
    np.testing.assert_allclose(joints[1], made.joints[0, 2:4, :2].mean(0), atol=1e-4)
    assert np.isnan(joints[-1]).all()


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("images", {"file_name": "frame-000012.png"}, "from 0 to 11"),
        ("images", {"file_name": "frame-000003.png"}, "labelled twice"),
        ("images", {"width": 768, "height": 324}, "upright"),
        ("annotations", {"keypoints": [1, 2]}, "3 numbers for each"),
        ("annotations", {"image_id": 77}, "not listed"),
        ("categories", {"keypoints": list("abcdefghijklmn")}, "no keypoint is labelled"),
    ],
)
def test_bad_labels_are_explained(made, tmp_path, part, change, message):
    labels = coco(made.joints)
    labels[part][0] |= change
    with pytest.raises(ModelError, match=rf"labels\.json: .*{message}"):
        clip_of(labels, tmp_path / "labels.json")


def test_from_a_recording_to_a_served_model(made, tmp_path):
    recording, labels, run = tmp_path / "mat.npy", tmp_path / "labels.json", tmp_path / "run"
    np.save(recording, made.frames.repeat(3, axis=0)[..., ::-1])
    model("pictures", recording, "--seen-from", "below", "--every", 3, "--out", tmp_path)
    with Image.open(tmp_path / "frame-000009.png") as picture:
        assert picture.size == (324, 768)

    labels.write_text(json.dumps(coco(made.joints)))
    (tmp_path / "recipe.toml").write_text(RECIPE)
    own = ["--frames", recording, "--labels", labels, "--seen-from", "below"]
    training = ["train", "--recipe", tmp_path / "recipe.toml", "--out", run, *own]
    model(*training)
    assert "CPUExecutionProvider" in model("info", "--model", run / "pose-int8.onnx")

    report = CliRunner(env={"SMARTBED_DATA": None}).invoke(
        app,
        list(
            map(
                str,
                [
                    "evaluate",
                    "--model",
                    run / "pose-int8.onnx",
                    "--simulated",
                    0,
                    "--sheets",
                    run,
                    *own,
                ],
            )
        ),
    )
    [overall] = [line.split() for line in report.output.splitlines() if line.startswith("all ")]
    assert float(overall[1]) < 90
    assert (run / "your-frames.png").exists()
    with pytest.raises(ModelError, match="another recipe, seed or labels"):
        model(*training, "--seed", 2)


def test_the_shipped_recipe_stops_at_once_without_its_data(tmp_path, monkeypatch):
    monkeypatch.delenv("SMARTBED_DATA", raising=False)
    with pytest.raises(ModelError, match="--data"):
        model("train", "--out", tmp_path)


@pytest.mark.parametrize(
    ("last", "unseen"), [("without-popu", {"popu"}), ("base", {"popu", "pmat-ii"})]
)
def test_what_a_phase_leaves_out_reaches_it_by_no_other_way(last, unseen):
    recipe = load_recipe(RECIPES / "shipped.toml")
    assert not any(unseen & set(recipe.phases[name].real) for name in recipe.leading_to(last))


@pytest.mark.parametrize(
    ("sound", "faulty", "message"),
    [
        ("steps", "stepz", "stepz"),
        ("steps = 3", "steps = 0", "steps"),
        ("steps = 3", "steps = 3, max_seconds = 0", "max_seconds"),
        ("own = 8", 'frozen = ["head"]', "'head'"),
        ("simulated = 8\nown = 8", "simulated = 0", "a batch needs"),
        ("own = 8", 'preset = "matt"', "no preset 'matt'"),
    ],
)
def test_a_recipes_fault_is_named_before_any_phase_is_trained(tmp_path, sound, faulty, message):
    first = "[phases.first]\nsimulated = 2\nschedule = { steps = 1 }\n[phases.tuned]"
    recipe = RECIPE.replace(sound, faulty).replace("[phases.tuned]", first)
    (tmp_path / "recipe.toml").write_text(recipe.replace("shipped-weights", "first"))
    with pytest.raises(ModelError, match=message):
        model("train", "--recipe", tmp_path / "recipe.toml", "--out", tmp_path)
    assert not (tmp_path / "first.pt").exists()
