"""Models, galleries and errors are the command line's."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import crosspose
from crosspose import Gallery, Model

FIXTURES = Path(__file__).parents[2] / "cli/tests/fixtures/format1"


def as_printed(answers):
    """Identities and distances, as `identify --json` has them."""
    return [(answer.identity, [(name, np.float32(value)) for name, value in answer.matches]) for answer in answers]


def from_printed(lines):
    matches = [[(match["identity"], np.float32(match["distance"])) for match in line["matches"]] for line in lines]
    return [(line["identity"], found) for line, found in zip(lines, matches)]


@pytest.mark.parametrize("method", [crosspose.Auto, crosspose.ADPR, crosspose.AAM])
def test_both_write_the_same_model_and_share_a_gallery(method, cli, data, unseen):
    fitted = method().fit(*data)
    fitted.model_.save("python.model")
    cli(f"train {cli.write('train', data)} --method {method._method} -o command.model")
    assert Model.load("python.model").info["fingerprint"] == Model.load("command.model").info["fingerprint"]
    assert [Model.load("python.model").info] == cli.json("inspect python.model")

    first, second = (unseen._make(part[rows] for part in unseen) for rows in (slice(2, 42, 6), slice(44, None, 6)))
    with Gallery("shared.gallery", fitted) as gallery:
        assert gallery.enroll(first.X, first.y, pose=first.pose) == (7, 0)
        cli(f"enroll shared.gallery {cli.write('second', second)} --model command.model")
        assert gallery.enroll(second.X, second.y, pose=second.pose) == (0, 7)
        printed = cli.json(f"identify shared.gallery {cli.write('probes', unseen)} --top 3")
        assert as_printed(gallery.identify(unseen.X, top=3, pose=unseen.pose)) == from_printed(printed)


def test_evaluate_returns_what_the_command_prints(cli, data):
    def without_times(result):
        return [{name: value for name, value in row.items() if "seconds" not in name} for row in result["results"]]

    (printed,) = cli.json(f"evaluate {cli.write('set', data)} --method adpr,kissme --splits 2 --ridge 0.2")
    options = {"methods": ["adpr", "kissme"], "splits": 2, "ridge": 0.2}
    assert without_times(crosspose.evaluate(data.X, data.y, pose=data.pose, **options)) == without_times(printed)
    assert without_times(crosspose.evaluate("set.csv", vectors="set.npy", **options)) == without_times(printed)
    assert without_times(crosspose.evaluate("set.csv", vectors=data.X, **options)) == without_times(printed)


def test_a_stored_model_verifies_files_and_arrays_as_the_command_does(cli):
    model, front, side = FIXTURES / "auto.model", FIXTURES / "front.png", FIXTURES / "side.png"
    for file in (model, front, side):
        Path(file.name).write_bytes(file.read_bytes())
    (printed,) = cli.json("verify auto.model side.png front.png")
    verdict = Model.load(model).verify(side, np.asarray(Image.open(front)))
    assert {**verdict._asdict(), **vars(verdict)} == pytest.approx(printed)
    assert Model.load(model).verify(side, front, threshold=verdict.distance * 1.01)
    assert not Model.load(model).verify(side, front, threshold=verdict.distance * 0.99)


def test_a_gallery_is_listed_copied_exported_and_erased(data):
    with Gallery("a.gallery", crosspose.Nearest().fit(*data)) as gallery:
        assert gallery.identify(data.X[0]) == [("row 0", None, [])]
        gallery.enroll(data.X[:3], ["007", 7, 7.0])
        gallery.enroll(data.X[3:5], "ada")
        assert gallery.identities() == {"007": 1, "7": 2, "ada": 2}
        assert gallery.identify(data.X[1], top=1)[0][1:] == ("7", [("7", 0.0)])
        assert gallery.identify(data.X[9], threshold=0)[0].identity is None
        assert gallery.identify(data.X[9], closed_set=True)[0].identity is not None
        assert gallery.copy_to("b.gallery") == (5, 0) and gallery.export("a.npy") == 5
        assert sorted(np.load("a.npy").tolist()) == sorted(data.X[:5].tolist())
        with pytest.raises(ValueError, match="nobody"):
            gallery.remove("ada", "nobody")
        assert gallery.remove("ada", 7) == 4 and len(gallery) == 1
    with pytest.raises(ValueError, match="closed"):
        len(gallery)
    assert Gallery("b.gallery").check() == (3, 5)


def test_errors_have_the_commands_message(cli, data):
    Path("torn.model").write_bytes((FIXTURES / "adpr.model").read_bytes()[:-9])
    arguments = cli.write("set", data)
    cli(f"train {arguments} --method nearest -o nearest.model")
    cli(f"enroll set.gallery {arguments} --model nearest.model")
    cli(f"train {arguments} --method pca -o pca.model")
    cases = [
        (FileNotFoundError, lambda: Model.load("absent.model"), "inspect absent.model"),
        (FileNotFoundError, lambda: Gallery("absent.gallery"), "gallery info absent.gallery"),
        (FileNotFoundError, lambda: crosspose.train("absent.csv"), "train absent.csv -o m"),
        (FileNotFoundError, lambda: Model.load("postgres://a:s3cret@b"), "inspect postgres://a:s3cret@b"),
        (ValueError, lambda: Model.load("torn.model"), "inspect torn.model"),
        (ValueError, lambda: Gallery("set.gallery", "pca.model"), f"enroll set.gallery {arguments} --model pca.model"),
        (
            ValueError,
            lambda: Model.load("pca.model").save("set.gallery"),
            f"train {arguments} --method pca -o set.gallery",
        ),
        (
            ValueError,
            lambda: crosspose.train("set.csv", vectors="set.npy", method="adpr", blocks=5),
            f"train {arguments} --method adpr --blocks 5 -o m",
        ),
    ]
    for kind, call, line in cases:
        with pytest.raises(kind) as raised:
            call()
        assert re.sub(r"`(\w+)`", r"--\1", str(raised.value)) == cli.error(line)


def test_warnings_are_pythons(data):
    with pytest.warns(UserWarning, match="too few identities"):
        crosspose.train(data.X[:30], data.y[:30])
    Path("broken.png").write_text("no image")
    with pytest.warns(UserWarning, match="broken.png"):
        features = crosspose.extract(["broken.png", FIXTURES / "front.png"], "pixels", skip_broken=True)
    assert np.isnan(features).any(axis=1).tolist() == [True, False]


def test_taking_an_open_gallery_for_a_model_loses_no_later_enrolment(cli, data):
    gallery = Gallery("a.gallery", crosspose.Nearest().fit(*data))
    gallery.enroll(data.X[0], "first")
    for mistake in (Model.load, gallery.model.save):
        with pytest.raises(ValueError, match="is a gallery"):
            mistake("a.gallery")
    # With no lock to see, this would take the log away from under the open gallery.
    cli("gallery list a.gallery")
    gallery.enroll(data.X[1], "second")
    assert "second" in cli("gallery list a.gallery")
