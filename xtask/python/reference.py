"""ADPR, KISSME and AAM in plain NumPy: an oracle for results and a yardstick for speed.

Rows are samples. The papers use columns.
"""

import csv
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Labels = NDArray[np.int64]


def distances(a: Matrix, b: Matrix) -> Matrix:
    """Squared Euclidean distances, a's rows by b's."""
    return np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1)[None] - 2 * a @ b.T, 0)


def unit(a: Matrix) -> Matrix:
    return a / np.linalg.norm(a, axis=1, keepdims=True)


def pca(x: Matrix, m: int) -> Matrix:
    """The m leading principal directions, from the smaller of the two Gram matrices."""
    x = x - x.mean(0)
    if len(x) >= x.shape[1]:
        return np.linalg.eigh(x.T @ x)[1][:, : -m - 1 : -1]
    basis = x.T @ np.linalg.eigh(x @ x.T)[1][:, : -m - 1 : -1]
    return basis / np.linalg.norm(basis, axis=0)


def geodesic(start: Matrix, end: Matrix) -> Callable[[float], Matrix]:
    """ADPR eq. 1-3, without forming the orthogonal complement."""
    u, cos, vt = np.linalg.svd(start.T @ end)
    along = start @ u
    across = end @ vt.T - along * cos
    sin = np.linalg.norm(across, axis=0)
    angle = np.arctan2(sin, cos)
    across = across / np.where(sin > 1e-12, sin, 1)
    return lambda t: along * np.cos(t * angle) + across * np.sin(t * angle)


def kissme(x: Matrix, identity: Labels, ridge: float) -> Matrix:
    """ADPR eq. 7 over all pairs: L with L L' = the clipped metric. The ridge is relative to the matched variance."""
    n, d = x.shape
    _, index, count = np.unique(identity, return_inverse=True, return_counts=True)
    sums = np.zeros((len(count), d))
    np.add.at(sums, index, x)
    within = (x - (sums / count[:, None])[index]) * np.sqrt(count[index])[:, None]
    centred = x - x.mean(0)
    matched, pairs = within.T @ within, (count * (count - 1) / 2).sum()
    same, different = matched / pairs, (n * centred.T @ centred - matched) / (n * (n - 1) / 2 - pairs)
    shift = ridge * np.trace(same) / d * np.eye(d)
    metric = np.linalg.inv(same + shift) - np.linalg.inv(different + shift)
    values, vectors = np.linalg.eigh((metric + metric.T) / 2)
    return vectors[:, values > 0] * np.sqrt(values[values > 0])


def adpr(x: Matrix, identity: Labels, pose: Matrix, m: int, between: int, sets: int, ridge: float) -> Matrix:
    """The map W with descriptor = x W. Pose 0 is frontal; `between` virtual subspaces lie between neighbours."""
    bases = {p: pca(x[pose == p], m) for p in np.unique(pose)}
    ordered = list(bases.values())
    path = [ordered[0]]
    for start, end in zip(ordered, ordered[1:]):
        flow = geodesic(start, end)
        path += [flow(k / (between + 1)) for k in range(1, between + 1)] + [end]
    aligned = [basis @ (basis.T @ bases[0]) for basis in path]  # eq. 4-5
    blocks = []
    for members in np.array_split(np.arange(len(aligned)), sets):
        factor = kissme(np.vstack([x @ aligned[i] for i in members]), np.tile(identity, len(members)), ridge)
        blocks += [aligned[i] @ factor for i in members]
    return np.hstack(blocks)


def associate(query: Matrix, x: Matrix, identity: Labels, own: Labels | None = None) -> tuple[Labels, Labels]:
    """AAM section 2.1: each query's alike identity (never its `own`), and that identity's nearest image."""
    apart, names = np.sqrt(distances(query, x)), np.unique(identity)
    member = identity[:, None] == names
    mean = apart @ (member / member.sum(0))
    if own is not None:
        mean[own[:, None] == names] = np.inf
    alike = names[mean.argmin(1)]
    return alike, np.where(identity == alike[:, None], apart, np.inf).argmin(1)


def aam(x: Matrix, x_id: Labels, y: Matrix, y_id: Labels, alpha: float, anchor: float) -> tuple[Matrix, Matrix]:
    """AAM eq. 6 plus anchor * |F - [I I]|^2 (relative to the mean eigenvalue), without which F = 0 is the minimum."""
    alike, x_twin = associate(x, x, x_id, own=x_id)
    i, j = np.nonzero(x_id[:, None] == y_id)
    y_twin = np.where(y_id == alike[i][:, None], distances(y, y)[j], np.inf).argmin(1)
    manifold = np.hstack([x[i] - x[x_twin[i]], y[y_twin] - y[j]])
    compact = np.hstack([x[i], -y[j]])
    cost = (manifold.T @ manifold + alpha * compact.T @ compact) / len(i)
    d, pull = x.shape[1], anchor * np.trace(cost) / len(cost)
    maps = np.linalg.solve(cost + pull * np.eye(2 * d), pull * np.vstack([np.eye(d)] * 2))
    return maps[:d], maps[d:]


def aam_scores(
    maps: tuple[Matrix, Matrix],
    x: Matrix,
    x_id: Labels,
    y: Matrix,
    y_id: Labels,
    probes: Matrix,
    gallery: Matrix,
    alpha: float,
) -> Matrix:
    """AAM eq. 7 on mapped vectors scaled to unit length."""
    alike, twin = associate(probes, x, x_id)
    u, v, mapped_y = unit(probes @ maps[0]), unit(gallery @ maps[1]), unit(y @ maps[1])
    offset, to_y = u - unit(x[twin] @ maps[0]), distances(gallery, y)
    scores = alpha * distances(u, v)
    for name in np.unique(alike):
        own = np.flatnonzero(y_id == name)
        scores[alike == name] += distances(offset[alike == name], v - mapped_y[own[to_y[:, own].argmin(1)]])
    return scores


def load(manifest: Path) -> tuple[Matrix, Labels, Matrix, NDArray[np.str_]]:
    """32 x 32 grey pixels in [0, 1], identities, poses and splits."""
    from PIL import Image

    rows = list(csv.DictReader(manifest.open()))
    images = (
        Image.open(manifest.parent / r["path"]).convert("L").resize((32, 32), Image.Resampling.BILINEAR) for r in rows
    )
    x = np.array([np.asarray(image, float).ravel() / 255 for image in images])
    identity = np.unique([r["identity"] for r in rows], return_inverse=True)[1]
    return x, identity, np.array([float(r["pose"]) for r in rows]), np.array([r["split"] for r in rows])


def main(manifest: Path) -> None:
    x, identity, pose, split = load(manifest)
    train, gallery, probe = (split == name for name in ("train", "gallery", "probe"))
    xt, it, pt = x[train], identity[train], pose[train]
    poses, counts = np.unique(pt, return_counts=True)

    def report(name: str, scores: Matrix, start: float) -> None:
        hits = identity[gallery][scores.argmin(1)] == identity[probe]
        print(f"{name:8} rank-1 {100 * hits.mean():5.1f}%  {time.perf_counter() - start:.3f} s")

    start = time.perf_counter()
    report("nearest", distances(x[probe], x[gallery]), start)

    start = time.perf_counter()
    w = adpr(xt, it, pt, m=min(counts.min() - 1, 128), between=4, sets=3, ridge=0.03)
    report("adpr", distances(x[probe] @ w, x[gallery] @ w), start)
    print(f"         {w.shape[1]} values of rank {np.linalg.matrix_rank(w)}")

    start = time.perf_counter()
    z = (x - xt.mean(0)) @ pca(xt, min(len(xt) - 1, 400))
    region = poses[np.abs(pose[probe, None] - poses).argmin(1)]
    scores = np.empty((probe.sum(), gallery.sum()))
    for p in np.unique(region):
        a, b = z[train][pt == p], z[train][pt == 0]
        sides = (a - a.mean(0), it[pt == p], b - b.mean(0), it[pt == 0])
        maps = aam(*sides, alpha=0.1, anchor=2)
        scores[region == p] = aam_scores(maps, *sides, z[probe][region == p] - a.mean(0), z[gallery] - b.mean(0), 2)
    report("aam", scores, start)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
