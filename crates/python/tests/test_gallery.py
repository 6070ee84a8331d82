"""Answers, learning and corrections."""

import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import crosspose
from conftest import posed
from crosspose import Gallery, Model

WORKSPACE = Path(__file__).parents[3]
needs_faces = pytest.mark.skipif(
    not (os.environ.get("CROSSPOSE_DATA") and os.environ.get("CROSSPOSE_MODELS")),
    reason="needs CROSSPOSE_DATA and CROSSPOSE_MODELS",
)


def test_an_answer_unpacks_to_three_fields_and_has_the_commands_status_and_rate(cli, data, unseen):
    gallery = Gallery("a.gallery", width=12)
    gallery.enroll(data.X[2::6], data.y[2::6])
    probes = data._replace(X=np.vstack([data.X[:42], unseen.X[:42]]))
    answers, printed = (
        gallery.identify(probes.X, far=0.1),
        cli.json(f"identify a.gallery {cli.write('p', probes)} --far 0.1"),
    )
    assert [(a.status, a.identity, a.far) for a in answers] == [(p["status"], p["identity"], p["far"]) for p in printed]
    assert {answer.status for answer in answers} == {"match", "possible", "unknown"}
    probe, identity, matches = copy = pickle.loads(pickle.dumps(answers[2]))
    assert (probe, identity, matches[0].distance, copy.far, copy.box) == ("row 2", "0", 0, 0, None)
    gallery.set_rule(closed_set=True)
    assert all(answer.identity for answer in gallery.identify(unseen.X))


def test_a_gallery_learns_and_is_corrected():
    data = posed(identities=30)
    gallery, is_probe = Gallery("a.gallery", width=12), np.arange(180) % 6 == 5
    gallery.enroll(data.X[~is_probe], data.y[~is_probe])

    def named():
        return sum(answer.identity == str(y) for answer, y in zip(gallery.identify(data.X[is_probe]), data.y[is_probe]))

    before = named()
    assert gallery.learn()["outcome"] == "learned" and named() >= before + 20
    gallery.relabel(1, 7)
    assert [(found["id"], found["likely"]) for found in gallery.audit()] == [(1, "0")]
    with pytest.warns(UserWarning, match="call learn"):
        assert gallery.remove(samples=[1]) == 1
    assert gallery.rename(2, "two") == (5, 0) and gallery.samples()[9]["identity"] == "two"
    clusters = [subject["cluster"] for subject in crosspose.cluster(data.X, gallery.model)]
    assert adjusted_rand_score(data.y, [number or -row for row, number in enumerate(clusters)]) > 0.95


def test_images_may_be_bytes_or_file_objects():
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (9, 7, 3), np.uint8)).save("a.png")
    content, expected = Path("a.png").read_bytes(), crosspose.extract("a.png", "color")
    with open("a.png", "rb") as file:
        for given in [content, file, io.BytesIO(content), [bytearray(content)]]:
            assert np.array_equal(crosspose.extract(given, "color"), expected)
    with pytest.raises(ValueError, match="row 1"):
        crosspose.extract([content, b"no image"], "color")


@needs_faces
def test_faces_are_found_named_and_verified():
    models, data = (WORKSPACE / os.environ[name] for name in ("CROSSPOSE_MODELS", "CROSSPOSE_DATA"))
    networks = {
        "face_detector": models / "face_detection_yunet_2023mar.onnx",
        "face_network": models / "mobilefacenet.onnx",
    }
    party = min((data / "groups").glob("*.jpg"))
    faces = crosspose.detect(party, **networks)
    x, y, width, height = max(faces, key=lambda face: face["box"][2])["box"]
    portrait = Image.open(party).crop((x - 10, y - 10, x + width + 10, y + height + 10))

    gallery = Gallery("a.gallery", faces=True, **networks)
    gallery.enroll(portrait, "ada")
    answers = gallery.identify(party.read_bytes(), draw="drawn", far=0.05)
    assert [answer.box for answer in answers] == [face["box"] for face in faces] and len(os.listdir("drawn")) == 1
    assert [answer.box for answer in answers if answer.identity == "ada"] == [[x, y, width, height]]
    assert gallery.identify(np.zeros((99, 99, 3), np.uint8))[0].status == "no_face"
    assert Model.for_faces(**networks).verify(portrait, portrait.rotate(5))
