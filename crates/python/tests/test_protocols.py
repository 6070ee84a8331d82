"""Pairs, cameras, folds, reports and weighted scores."""

import json
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crosspose


def test_pairs_as_indices_give_what_the_command_gives_for_their_file(cli, data):
    first = np.arange(0, 72, 2)
    pairs = [(a, a + 1, 1, a // 18) for a in first] + [(a, a // 18 * 18 + (a + 6) % 18, 0, a // 18) for a in first]
    Path("set.csv").write_text("path\n" + "".join(f"{row}.png\n" for row in range(len(data.X))))
    Path("pairs.csv").write_text("a,b,same,fold\n" + "".join("{}.png,{}.png,{},{}\n".format(*pair) for pair in pairs))
    np.save("set.npy", data.X)
    (printed,) = cli.json("evaluate set.csv --vectors set.npy --pairs pairs.csv --method kissme --report cli.tex")

    from_file = crosspose.evaluate("set.csv", vectors=data.X, pairs="pairs.csv", methods="kissme")
    from_rows = crosspose.evaluate(data.X, pairs=pairs, methods="kissme", report=Path("own.tex"), scores="scores")
    accuracies = [[row["accuracy_by_fold"] for row in one["results"]] for one in (printed, from_file, from_rows)]
    assert accuracies[0] == accuracies[1] == accuracies[2]
    assert Path("own.tex").read_text() == Path("cli.tex").read_text()
    assert crosspose.evaluate(import_scores="scores/kissme.txt")["results"][0]["auc"] > 0.5


@pytest.mark.parametrize(
    ("pairs", "message"),
    [([(0, 1)], "each pair"), ([(0, -1, 1)], "each pair"), ([(0, 1, 2)], "each pair"), ([(0, 999, 1)], "row 999")],
)
def test_bad_pairs_are_a_value_error(data, pairs, message):
    with pytest.raises(ValueError, match=message):
        crosspose.evaluate(data.X, pairs=pairs, methods="nearest")


def test_the_camera_rule_is_torchreids():
    case = json.loads((Path(__file__).parents[2] / "eval/tests/fixtures/protocols.json").read_text())["cameras"]
    cameras = {"probe_camera": case["probe_cameras"], "gallery_camera": case["gallery_cameras"]}
    rates = crosspose.metrics.identification(case["distances"], case["probes"], case["gallery"], **cameras)
    assert rates["cmc"][:20] == pytest.approx(case["cmc"]) and rates["map"] == pytest.approx(case["map"])


def test_cameras_and_folds_are_labels_and_all_methods_skips(data):
    found = crosspose.evaluate(data.X, data.y, camera=data.pose, fold=data.y % 2, methods="all")
    assert found["protocol"]["splits"] == 2 and any("camera rule" in note for note in found["notes"])
    assert "adpr" in [skipped["method"] for skipped in found["skipped"]]


def test_a_pipeline_scores_with_and_without_weights_under_routing(data):
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), crosspose.Nearest().set_score_request(sample_weight=True))
        pipeline.fit(data.X, data.y)
        plain = pipeline.score(data.X, data.y)
        each = [pipeline.score(data.X, data.y, sample_weight=data.y == identity) for identity in np.unique(data.y)]
        assert make_pipeline(StandardScaler(), crosspose.Nearest()).fit(data.X, data.y).score(data.X, data.y) == plain
    assert len(set(each)) > 1 and np.mean(each) == pytest.approx(plain)
