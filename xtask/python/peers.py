"""The peers' side of `cargo xtask bench-peers`.

    python peers.py CASE ARGUMENT...

Each case reads its inputs from .npy files in the current folder, writes its answer to answer.npy, and prints its best
time in seconds. Imports are inside the cases, so that a whole-process time pays only for its own.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import reference

BUDGET_SECONDS = 2.0
# Gallery rows in one product: faiss's default, and a size that is much faster for some widths.
FAISS_BLOCKS = [1024, 65536]
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], "f4"), np.array([0.229, 0.224, 0.225], "f4")


def report(*runs: Callable[[], Any]) -> Any:
    """Prints the best time of any of the runs, which are one job under different settings."""
    best, answer = float("inf"), None
    for run in runs:
        times: list[float] = []
        deadline = time.perf_counter() + BUDGET_SECONDS
        while len(times) < 2 or time.perf_counter() < deadline:
            start, answer = time.perf_counter(), run()
            times.append(time.perf_counter() - start)
        best = min(best, *times)
    print(best)
    return answer


def save(answer: Any) -> None:
    np.save("answer.npy", np.asarray(answer, "f4"))


def flat_index() -> Any:
    import faiss

    gallery = np.load("gallery.npy")
    index = faiss.IndexFlatL2(gallery.shape[1])
    index.add(gallery)
    return index


def top_ten(index: Any, probes: Any, block: int) -> Any:
    import faiss

    faiss.cvar.distance_compute_blas_database_bs = block
    return index.search(probes, 10)[0]


def search() -> None:
    index, probes = flat_index(), np.load("probes.npy")
    save(report(*(partial(top_ten, index, probes, block) for block in FAISS_BLOCKS)))


def our_search() -> None:
    import crosspose

    save(report(partial(crosspose.Index(np.load("gallery.npy")).search, np.load("probes.npy"), 10))[0])


def our_gallery() -> None:
    import crosspose

    (answer,) = report(partial(crosspose.Gallery("open.gallery").identify, np.load("probes.npy"), top=10))
    save(np.array([[match.distance for match in answer.matches]]))


def write_index() -> None:
    import faiss

    faiss.write_index(flat_index(), "gallery.faiss")


def read_and_search() -> None:
    import faiss

    save(faiss.read_index("gallery.faiss").search(np.load("probes.npy"), 10)[0])


def process_once(*command: str) -> None:
    process(*command, budget=0)


def process(*command: str, budget: float = BUDGET_SECONDS) -> None:
    """The best of a few runs of a whole command, and its peak memory in MB."""
    start, best = time.perf_counter(), float("inf")
    while best == float("inf") or time.perf_counter() - start < budget:
        Path("scratch.gallery").unlink(missing_ok=True)
        before = time.perf_counter()
        with open("stdout.txt", "wb") as out:
            child = subprocess.Popen(command, stdout=out)
            _, status, usage = os.wait4(child.pid, 0)
        best = min(best, time.perf_counter() - before)
        if status != 0:
            sys.exit(f"{command} failed")
    print(best, usage.ru_maxrss / 1024)


def training_set() -> tuple[reference.Matrix, reference.Labels, reference.Matrix]:
    labels = np.load("labels.npy")
    return np.load("samples.npy").astype(float), labels[:, 0].astype(np.int64), labels[:, 1].astype(float)


def fit(method: str) -> None:
    """The answer is the distances among the first ten samples."""
    x, identity, pose = training_set()
    m = min(int(np.unique(pose, return_counts=True)[1].min()) - 1, 128)

    def lda() -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        model = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1).fit(x, identity)
        return model.scalings_[:, : identity.max()] * np.sqrt(0.9)

    runs = {
        "adpr": lambda: reference.adpr(x, identity, pose, m, between=4, sets=3, ridge=0.03),
        "kissme": lambda: reference.kissme(x, identity, 0.03),
        "flda": lda,
    }
    mapped = x[:10] @ report(runs[method])
    save(reference.distances(mapped, mapped))


def our_fit(method: str) -> None:
    import crosspose

    x, (identity, pose) = np.load("samples.npy"), np.load("labels.npy").T
    estimator = {"adpr": crosspose.ADPR, "kissme": crosspose.KISSME, "auto": crosspose.Auto}[method]()
    save(report(partial(estimator.fit, x, identity, pose)).distances(x[:10], x[:10]))


def aam(pairs: str) -> None:
    """Fits each other pose to the frontal one, or fits and scores "all" pairs. The answer is the last pair's scores."""
    x, identity, pose = training_set()
    unseen, poses = np.load("unseen.npy").astype(float), np.unique(pose)
    chosen = [(a, b) for a in poses for b in poses if pairs == "all" or (a != 0 and b == 0)]

    def run() -> Callable[[], reference.Matrix]:
        mean, basis = x.mean(0), reference.pca(x, min(len(x) - 1, 400))
        z, tests = (x - mean) @ basis, (unseen - mean) @ basis
        views = {p: (z[pose == p] - z[pose == p].mean(0), identity[pose == p]) for p in poses}
        asked = {p: tests[k :: len(poses)] - z[pose == p].mean(0) for k, p in enumerate(poses)}
        for a, b in chosen:
            maps = reference.aam(*views[a], *views[b], alpha=0.1, anchor=2)
            score = partial(reference.aam_scores, maps, *views[a], *views[b], asked[a], asked[b], 2)
            if pairs == "all":
                score()
        return score

    save(report(run)())


def image_files() -> list[str]:
    return Path("files.txt").read_text().splitlines()


def pixels(library: str) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import cv2
    from PIL import Image

    def with_pillow(file: str) -> Any:
        return np.asarray(Image.open(file).convert("L").resize((32, 32), Image.Resampling.BILINEAR))

    def with_opencv(file: str) -> Any:
        return cv2.resize(np.asarray(cv2.imread(file, cv2.IMREAD_GRAYSCALE)), (32, 32), interpolation=cv2.INTER_AREA)

    files, read = image_files(), with_pillow if library == "pillow" else with_opencv
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        images = report(lambda: list(pool.map(read, files)), lambda: list(map(read, files)))
    save(np.reshape(images, (len(files), -1)) / 255)


def faces(source: str, manner: str) -> None:
    """Shrinks each photo to 640 pixels, then detects, aligns and embeds. The answer is each leftmost face's centre."""
    from concurrent.futures import ThreadPoolExecutor

    import cv2

    files = image_files()
    decoded = [cv2.imread(file) for file in files] if source == "decoded" else None
    detectors = [cv2.FaceDetectorYN.create("detector.onnx", "", (640, 480), 0.6) for _ in files]
    networks = [cv2.FaceRecognizerSF.create("network.onnx", "") for _ in files]

    def answer(index: int) -> float:
        image: Any = decoded[index] if decoded else cv2.imread(files[index])
        scale = 640 / max(image.shape)
        if scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        detectors[index].setInputSize(image.shape[1::-1])
        found = detectors[index].detect(image)[1]
        for face in found:
            networks[index].feature(networks[index].alignCrop(image, face))
        return float(min(found[:, 0] + found[:, 2] / 2) / scale)

    indices = range(len(files))
    if manner == "serial":
        save(np.reshape(report(lambda: list(map(answer, indices))), (-1, 1)))
        return
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        save(np.reshape(report(lambda: list(pool.map(answer, indices))), (-1, 1)))


def sift(size: str) -> None:
    """On one thread, from decoded grey images."""
    import cv2

    cv2.setNumThreads(1)
    flat, points = np.load("grey.npy"), np.load("points.npy")
    side = int(np.sqrt(flat.shape[1]))
    images, describer = np.round(flat * 255).astype("u1").reshape(-1, side, side), cv2.SIFT.create()
    keypoints = [cv2.KeyPoint(float(x), float(y), float(size), 0) for x, y in points]
    save(np.concatenate(report(lambda: [describer.compute(image, keypoints)[1] for image in images])))


def network_input() -> Any:
    from PIL import Image

    images = [Image.open(file).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC) for file in image_files()]
    return np.ascontiguousarray(((np.asarray(images, "f4") / 255 - MEAN) / DEVIATION).transpose(0, 3, 1, 2))


def network(name: str, runtime: str) -> None:
    """From images that are decoded already, at the better of two batch sizes. It leaves NAME.onnx behind."""
    import onnxruntime
    import timm
    import torch
    import transformers

    class ClassToken(torch.nn.Module):  # type: ignore[misc, unused-ignore]
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")

        def forward(self, x: Any) -> Any:
            return self.model(x).pooler_output

    x = network_input()
    model = (ClassToken() if name == "dinov2" else timm.create_model(name, pretrained=True, num_classes=0)).eval()

    def with_torch(batch: int) -> Any:
        with torch.inference_mode():
            return torch.cat([model(part) for part in torch.from_numpy(x).split(batch)]).numpy()

    if runtime == "torch":
        save(report(partial(with_torch, 1), partial(with_torch, 8)))
        return
    torch.onnx.export(model, (torch.from_numpy(x[:1]),), f"{name}.onnx", external_data=False, verbose=False)
    session = onnxruntime.InferenceSession(f"{name}.onnx")
    save(np.concatenate(report(lambda: [session.run(None, {session.get_inputs()[0].name: i[None]})[0] for i in x])))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
