import json
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest


class Posed(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    pose: np.ndarray


def posed(identities=14, width=12, seed=0):
    """Two samples of each identity in three poses. Pose swamps the first third of the features."""
    random = np.random.default_rng(seed)
    y, pose = np.repeat(np.arange(identities), 6), np.tile([-45.0, -45, 0, 0, 45, 45], identities)
    X = random.normal(size=(identities, width))[y] + 0.1 * random.normal(size=(len(y), width))
    X[:, : width // 3] += pose[:, None] / 10 + 3 * random.normal(size=(len(y), width // 3))
    # Exact in every float type.
    return Posed((np.round(X * 64) / 64).astype(np.float32), y, pose)


@pytest.fixture
def data():
    return posed()


@pytest.fixture
def unseen():
    return posed(seed=1)


class CommandLine:
    def run(self, line):
        return subprocess.run([sys.executable, "-m", "crosspose", *line.split()], capture_output=True, text=True)

    def __call__(self, line):
        done = self.run(line)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, line):
        return [json.loads(text) for text in self(f"{line} --json").splitlines()]

    def error(self, line):
        done = self.run(line)
        assert done.returncode != 0
        return done.stderr.removeprefix("error: ").strip()

    def write(self, name, data):
        """Saves a set, and returns it as arguments."""
        with open(f"{name}.csv", "w") as out:
            out.write("identity,pose\n" + "".join(f"{y},{pose}\n" for y, pose in zip(data.y, data.pose)))
        np.save(f"{name}.npy", data.X)
        return f"{name}.csv --vectors {name}.npy"


@pytest.fixture
def cli():
    return CommandLine()


@pytest.fixture(autouse=True)
def in_an_empty_folder_and_offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-cache"))
    monkeypatch.delenv("CROSSPOSE_WEIGHTS", raising=False)
