"""Makes the tests' fixtures, with answers from independent implementations.

    python xtask/python/fixtures.py

It needs numpy, scipy, scikit-learn, pillow, opencv-python-headless, onnx, onnxruntime, bob.measure, pandas, pyarrow,
h5py, hdf5storage, safetensors, openpyxl, odfpy, tifffile, pillow-heif and torchreid.
"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import reference
from reference import Labels, Matrix

CRATES = Path(__file__).resolve().parents[2] / "crates"


def folder(crate: str) -> Path:
    path = CRATES / crate / "tests" / "fixtures"
    path.mkdir(parents=True, exist_ok=True)
    return path


def save(crate: str, name: str, oracles: list[str], **values: Any) -> None:
    content = {"oracles": {oracle: version(oracle) for oracle in oracles}, **values}
    text = json.dumps(content, separators=(",", ":"), default=lambda array: array.tolist())
    (folder(crate) / name).write_text(text + "\n")


def posed_samples(seed: int, counts: Labels, poses: list[float], width: int) -> tuple[Matrix, Labels, Matrix]:
    """counts[identity, pose] samples that turn with the pose, far from the origin."""
    random = np.random.default_rng(seed)
    codes, front, side = (random.normal(size=shape) for shape in [(len(counts), 6), (6, width), (6, width)])
    identity, region = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    pose = np.array(poses)[region]
    angle = np.radians(pose)[:, None]
    x = np.cos(angle) * (codes[identity] @ front) + np.sin(angle) * (codes[identity] @ side + 2)
    return np.round(x + 5 + 0.5 * random.normal(size=x.shape), 2), identity, pose


def adpr() -> None:
    counts = np.random.default_rng(0).integers(1, 4, size=(7, 3))
    x, identity, pose = posed_samples(1, counts, [-50, 0, 40], 24)
    cases = []
    # Subspaces that span few of the features, all of them, and that overlap because 2m > D.
    for width, m, between, sets in [(24, 5, 4, 3), (24, 9, 2, 4), (12, 9, 3, 2), (24, 4, 0, 1)]:
        mapped = x[:8, :width] @ reference.adpr(x[:, :width], identity, pose, m, between, sets, 0.03)
        distances = ((mapped[:4, None] - mapped[4:]) ** 2).sum(2)
        cases.append({"width": width, "m": m, "between": between, "sets": sets, "distances": distances})
    save("adpr", "reference.json", ["numpy"], samples=x, identities=identity, poses=pose, cases=cases)


def aam() -> None:
    counts = np.random.default_rng(2).integers(1, 4, size=(12, 2))
    x, identity, pose = posed_samples(3, counts, [0, 45], 16)
    train, cases = identity < 8, []
    # Fewer mapped values than a pose has samples, and more.
    for rows, dimension in [(train, 8), (identity < 4, 12)]:
        z = (x - x[rows].mean(0)) @ reference.pca(x[rows], dimension)
        a, b = z[rows & (pose == 45)], z[rows & (pose == 0)]
        sides = (a - a.mean(0), identity[rows & (pose == 45)], b - b.mean(0), identity[rows & (pose == 0)])
        maps = reference.aam(*sides, alpha=0.1, anchor=2)
        probes, gallery = z[~train & (pose == 45)] - a.mean(0), z[~train & (pose == 0)] - b.mean(0)
        scores = reference.aam_scores(maps, *sides, probes, gallery, 2)
        cases.append({"identities": identity[rows].max() + 1, "dimension": dimension, "scores": scores})
    save("aam", "reference.json", ["numpy"], samples=x, identities=identity, poses=pose, cases=cases)


def baselines() -> None:
    from sklearn.cross_decomposition import CCA, PLSSVD
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    x, identity, pose = posed_samples(4, np.ones((30, 2), dtype=np.int64), [0, 60], 6)
    front, side = x[pose == 0], x[pose == 60]
    save(
        "baselines",
        "scikit-learn.json",
        ["scikit-learn"],
        samples=x,
        identities=identity,
        poses=pose,
        pca=PCA(3).fit_transform(x),
        flda=LinearDiscriminantAnalysis(solver="eigen", n_components=3).fit(x, identity).transform(x),
        cca=CCA(3, tol=1e-14, max_iter=100_000).fit_transform(front, side),
        pls=PLSSVD(3, scale=False).fit_transform(front, side),
    )


def metrics() -> None:
    import bob.measure
    from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

    random, cases = np.random.default_rng(5), []
    for levels in [4, 16, 64, 1024] * 3:
        genuine = np.round(random.normal(1, 1, random.integers(10, 40)) * levels) / 64
        impostor = np.round(random.normal(0, 1, random.integers(60, 140)) * levels) / 64
        truth, scores = np.r_[np.ones_like(genuine), np.zeros_like(impostor)], np.r_[genuine, impostor]
        far, tar, _ = roc_curve(truth, scores, drop_intermediate=False)
        cases.append(
            {
                "genuine": genuine,
                "impostor": impostor,
                "auc": roc_auc_score(truth, scores),
                "eer": bob.measure.eer(impostor, genuine),
                "tar_at_far_0.1": tar[far <= 0.1].max(),
                # Without ties, where scikit-learn's rule and ours are the same.
                "ap": average_precision_score(truth, scores - 1e-6 * truth - 1e-9 * np.arange(len(truth))),
            }
        )
    save("eval", "scores.json", ["scikit-learn", "bob.measure"], cases=cases)


def protocols() -> None:
    from sklearn.metrics import accuracy_score, roc_auc_score, roc_curve
    from torchreid.reid.metrics.rank import eval_market1501

    random = np.random.default_rng(6)
    gallery, probes = random.integers(0, 14, 48), random.integers(0, 16, 30)
    gallery_cameras, probe_cameras = random.integers(0, 3, 48), random.integers(0, 3, 30)
    likeness = 1.5 * (probes[:, None] == gallery) + 0.7 * (probe_cameras[:, None] == gallery_cameras)
    # Ranks as distances, so that there are no ties, which torchreid breaks by the gallery's order.
    ranks = (random.normal(size=likeness.shape) - likeness).argsort(1).argsort(1)
    cmc, mean_ap = eval_market1501(ranks, probes, gallery, probe_cameras, gallery_cameras, 20)
    cameras = {"gallery_cameras": gallery_cameras, "probe_cameras": probe_cameras, "cmc": cmc, "map": mean_ap}
    cameras |= {"gallery": gallery, "probes": probes, "distances": ranks}

    same = random.random((10, 30)) < 0.5
    distances = np.round(16 * random.normal(4 - 1.5 * same)) / 16
    accuracies = []
    for fold in range(10):
        truth, others = np.delete(same, fold, 0).ravel(), np.delete(distances, fold, 0).ravel()
        far, tar, scores = roc_curve(truth, -others, drop_intermediate=False)
        best = np.round(tar * truth.sum() - far * (~truth).sum()).argmax()
        accuracies.append(accuracy_score(same[fold], distances[fold] <= -scores[best : best + 2].mean()))
    pairs = {"same": same, "distances": distances, "accuracy": np.mean(accuracies)}
    pairs |= {"deviation": np.std(accuracies, ddof=1), "auc": np.mean(list(map(roc_auc_score, same, -distances)))}
    save("eval", "protocols.json", ["scikit-learn", "torchreid"], cameras=cameras, pairs=pairs)


def vector_files() -> None:
    """The same 3 x 4 array in every form."""
    from scipy.io import savemat

    out, x = folder("dataset"), np.arange(12).reshape(3, 4) * 7 + 1
    for name, kind in {"f2": "<f2", "f4": "<f4", "f8-big": ">f8", "i2-big": ">i2", "i8": "<i8", "u1": "u1"}.items():
        np.save(out / f"{name}.npy", x.astype(kind))
    np.save(out / "fortran.npy", np.asfortranarray(x, "f4"))
    np.save(out / "columns.npy", x.T.astype("f4").copy())
    np.save(out / "images-fortran.npy", np.asfortranarray(x.reshape(3, 2, 2), "f4"))
    np.save(out / "complex.npy", x.astype("c8"))
    np.savez_compressed(out / "labelled.npz", names=np.array(["a", "b", "c"]), y=np.arange(3), X=x)
    np.savez(out / "two.npz", first=x + 1, second=x)
    savemat(out / "v6.mat", {"Y": np.arange(3.0)[:, None], "note": "text", "X": x.astype("f8")})
    savemat(out / "v7-columns.mat", {"cell": np.array([1, "a"], object), "fea": x.T.astype("u1")}, do_compression=True)
    savemat(out / "square.mat", {"X": x[:, :3].T.astype("f4")})
    savemat(out / "points.mat", {"other": np.zeros((2, 2)), "pts": np.array([[2.5, 3], [11, 21], [31, 5]])})


def labelled_files() -> None:
    """Four vectors of two identities, in each format that can hold their labels too."""
    import h5py
    import hdf5storage
    import pandas as pd
    from safetensors.numpy import save_file
    from scipy.io import savemat
    from scipy.sparse import csc_matrix

    out, x = folder("dataset"), np.arange(12).reshape(4, 3) / 4
    names, numbers = ["ada", "ada", "cr\u00e8me", "cr\u00e8me"], np.array([0, 0, 1, 1]) + 2**40
    paths, cells = [f"photos/{row}.jpg" for row in range(4)], np.array(names, object)
    np.savez(out / "named.npz", X=x, labels=names, paths=np.array(paths, "S"))
    np.savez(out / "keyed.npz", **{paths[row]: x[row] for row in [2, 0, 3, 1]})
    savemat(out / "named-cells.mat", {"fea": x.T, "gnd": cells}, do_compression=True)
    savemat(out / "named-characters.mat", {"X": csc_matrix(x), "Y": names})
    savemat(out / "named-v4.mat", {"X": x, "y": names}, format="4")
    (out / "named-v73.mat").unlink(missing_ok=True)
    hdf5storage.savemat(str(out / "named-v73.mat"), {"X": x, "labels": cells}, store_python_metadata=False)
    with h5py.File(out / "named.h5", "w") as file:
        file.create_dataset("run/features", data=x.astype("f2"), compression="gzip")
        file["run/names"] = names
    save_file({"embeddings": x.astype("f4"), "labels": numbers}, out / "numbered.safetensors")
    lists = pd.DataFrame({"file": paths, "person": names, "embedding": list(x.astype("f4"))})
    lists.to_parquet(out / "named-lists.parquet", compression="zstd")
    wide = pd.DataFrame(x, columns=["f0", "f1", "f2"]).assign(path=paths, identity=names)
    wide.to_parquet(out / "named-wide.parquet")
    wide.to_excel(out / "named.ods", engine="odf", index=False)
    with pd.ExcelWriter(out / "named.xlsx") as book:
        wide.to_excel(book, sheet_name="Samples", startrow=2, startcol=1, index=False)
        pd.DataFrame({"Remarks": ["Taken in spring"]}).to_excel(book, sheet_name="Notes", index=False)
    with pd.ExcelWriter(out / "two-sheets.xlsx") as book:
        for sheet, identity in [("Old", 7), ("New", "007")]:
            pd.DataFrame({"path": ["a.png"], "identity": [identity]}).to_excel(book, sheet_name=sheet, index=False)


def image_kinds() -> None:
    """The scene in the formats and sample types that need care."""
    import pillow_heif
    import tifffile
    from PIL import Image

    out = folder("features")
    scene = Image.open(out / "scene.png").resize((24, 16))
    rgb, grey = np.asarray(scene), np.asarray(scene.convert("L"))
    scene.save(out / "small.png")
    scene.convert("L").save(out / "small-grey.png")
    for name in ["small.jp2", "small.tga"]:
        scene.save(out / name)
    scene.save(out / "small-rgb-jpeg.tif", compression="jpeg", quality=98)
    scene.convert("YCbCr").save(out / "small-ycbcr-jpeg.tif", compression="jpeg", quality=98)
    scene.convert("LA").save(out / "small-grey-alpha.tif")
    Image.open(out / "palette.png").save(out / "palette.tif")
    tifffile.imwrite(out / "small-big.tif", rgb, bigtiff=True, byteorder=">")
    tifffile.imwrite(out / "small-float-255.tif", rgb.astype("f4"), photometric="rgb")
    planes = np.moveaxis(rgb / 255, 2, 0)
    tifffile.imwrite(out / "small-float-planar.tif", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite(out / "small-grey-float.tif", (grey / 255).astype("f4"))
    tifffile.imwrite(out / "small-grey-int32.tif", grey.astype("i4"))
    tifffile.imwrite(out / "negative.tif", (grey / 128 - 1).astype("f4"))
    # Stored on its side, as a phone does.
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = scene.transpose(Image.Transpose.ROTATE_90)
    turned.save(out / "small.avif", quality=98, subsampling="4:4:4", exif=exif)
    pillow_heif.from_pillow(scene).save(out / "small.heic", quality=98, chroma=444)
    deep = pillow_heif.from_bytes("RGB;16", scene.size, (rgb.astype("<u2") * 257).tobytes())
    deep.save(out / "small-10-bit.heic", quality=98, chroma=444)


def images() -> None:
    import cv2
    from PIL import Image
    from scipy.ndimage import gaussian_filter

    out, random = folder("features"), np.random.default_rng(6)
    noise = gaussian_filter(random.normal(size=(56, 72, 3)), (2, 2, 0))
    scene = Image.fromarray(np.clip(128 + 50 * noise / noise.std(), 0, 255).astype("u1"))
    scene.save(out / "scene.png")
    scene.convert("CMYK").save(out / "cmyk.jpg", quality=95)
    scene.convert("CMYK").save(out / "cmyk-subsampled.jpg", quality=95, subsampling=2)
    scene.save(out / "progressive.jpg", quality=95, subsampling=0, progressive=True)
    scene.save(out / "lossy.webp", quality=95)
    palette = scene.resize((24, 16)).quantize(16)
    palette.save(out / "palette.png")
    palette.convert("RGB").save(out / "palette-expanded.png")
    # Each file stores the pixels so that its EXIF orientation turns them upright.
    turns = [None, 0, 3, 1, 5, 2, 6, 4]
    for orientation, turn in enumerate(turns, 1):
        small, exif = scene.resize((24, 16)), Image.Exif()
        exif[0x0112] = orientation
        stored = small if turn is None else small.transpose(Image.Transpose(turn))
        stored.save(out / f"exif-{orientation}.jpg", exif=exif, quality=95, subsampling=0)

    grey, points = scene.convert("L"), [(36.0, 28.0), (20.4, 15.6), (36.0, 40.0), (3.0, 50.0), (70.0, 2.0)]
    sift = [
        {"size": size, "values": cv2.SIFT.create().compute(np.asarray(grey), keypoints)[1].astype(int)}
        for size in [2.5, 4.0, 16.0]
        for keypoints in [[cv2.KeyPoint(x, y, size, 0) for x, y in points]]
    ]
    pixels = np.asarray(grey.resize((32, 32), Image.Resampling.BILINEAR)).ravel()
    save("features", "scene.json", ["pillow", "opencv-python-headless"], pixels=pixels, points=points, sift=sift)


def network() -> None:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper, save_model
    from PIL import Image

    out = folder("features")
    weights = numpy_helper.from_array(np.random.default_rng(7).normal(size=(5, 3, 3, 3)).astype("f4"), "w")
    nodes = [
        helper.make_node("Conv", ["image", "w"], ["edges"], kernel_shape=[3, 3]),
        helper.make_node("Relu", ["edges"], ["maps"]),
        helper.make_node("GlobalAveragePool", ["maps"], ["pooled"]),
    ]
    shapes: list[tuple[str, list[int | str]]] = [
        ("image", ["batch", 3, 12, 16]),
        ("pooled", ["batch", 5, 1, 1]),
        ("maps", ["batch", 5, 10, 14]),
    ]
    image, *outputs = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes)
    graph = helper.make_graph(nodes, "tiny", [image], outputs, [weights])
    save_model(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), out / "tiny.onnx")

    rgb = np.asarray(Image.open(out / "scene.png").resize((16, 12), Image.Resampling.BICUBIC)) / 255
    session = onnxruntime.InferenceSession(out / "tiny.onnx")
    imagenet, bgr = (
        session.run(["pooled"], {"image": x.transpose(2, 0, 1)[None].astype("f4")})[0].ravel()
        for x in [(rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], (rgb[..., ::-1] - [0.5, 0.4, 0.3]) / 0.5]
    )
    save("features", "tiny.json", ["onnxruntime"], imagenet=imagenet, bgr=bgr)


if __name__ == "__main__":
    for make in [adpr, aam, baselines, metrics, protocols, vector_files, labelled_files, images, image_kinds, network]:
        make()
