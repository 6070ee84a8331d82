//! Points, boxes and similarity transforms.

/// A position `[x, y]` in pixels, with `[0, 0]` the centre of the top left pixel.
pub type Point = [f64; 2];

/// A box `[x, y, width, height]`.
pub(crate) type Bounds = [f64; 4];

pub(crate) fn centroid(points: &[Point]) -> Point {
    [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64)
}

/// The points' root mean square distance from their centroid.
pub(crate) fn spread(points: &[Point]) -> f64 {
    let [x, y] = centroid(points);
    let sum: f64 = points.iter().map(|point| (point[0] - x).powi(2) + (point[1] - y).powi(2)).sum();
    (sum / points.len() as f64).sqrt()
}

pub(crate) fn centre([x, y, width, height]: Bounds) -> Point {
    [x + width / 2.0, y + height / 2.0]
}

pub(crate) fn area([_, _, width, height]: Bounds) -> f64 {
    width * height
}

pub(crate) fn square([x, y]: Point, side: f64) -> Bounds {
    [x - side / 2.0, y - side / 2.0, side, side]
}

pub(crate) fn corners([x, y, width, height]: Bounds) -> [Point; 4] {
    [[x, y], [x + width, y], [x, y + height], [x + width, y + height]]
}

/// The smallest box that holds the points.
pub(crate) fn bounding_box(points: &[Point]) -> Bounds {
    let [left, top] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).fold(f64::INFINITY, f64::min));
    let [right, bottom] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).fold(f64::NEG_INFINITY, f64::max));
    [left, top, right - left, bottom - top]
}

/// The area that two boxes share.
pub(crate) fn intersection(a: Bounds, b: Bounds) -> f64 {
    let overlap = |axis: usize| (a[axis] + a[axis + 2]).min(b[axis] + b[axis + 2]) - a[axis].max(b[axis]);
    overlap(0).max(0.0) * overlap(1).max(0.0)
}

pub(crate) fn intersection_over_union(a: Bounds, b: Bounds) -> f64 {
    let shared = intersection(a, b);
    shared / (area(a) + area(b) - shared)
}

/// A rotation, a scaling and a translation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Similarity {
    /// Where the step `[1, 0]` goes: the scale times the cosine and the sine of the angle.
    pub step: Point,
    /// Where the origin goes.
    pub shift: Point,
}

impl Similarity {
    pub fn translation(shift: Point) -> Self {
        Self { step: [1.0, 0.0], shift }
    }

    /// The transform with this step that takes `from` to `to`.
    pub fn through(from: Point, to: Point, step: Point) -> Self {
        let turned = Self { step, shift: [0.0; 2] }.apply(from);
        Self { step, shift: [to[0] - turned[0], to[1] - turned[1]] }
    }

    /// The transform that takes `from` nearest to `to` in least squares (Umeyama, 1991).
    pub fn fit(from: &[Point], to: &[Point]) -> Self {
        let [from_centre, to_centre] = [from, to].map(centroid);
        let mut sums = [0.0; 2];
        for (from, to) in from.iter().zip(to) {
            let [x, y] = [from[0] - from_centre[0], from[1] - from_centre[1]];
            let [u, v] = [to[0] - to_centre[0], to[1] - to_centre[1]];
            sums[0] += x * u + y * v;
            sums[1] += x * v - y * u;
        }
        let squares = spread(from).powi(2) * from.len() as f64;
        Self::through(from_centre, to_centre, sums.map(|sum| sum / squares))
    }

    pub fn apply(&self, [x, y]: Point) -> Point {
        let [cos, sin] = self.step;
        [cos * x - sin * y + self.shift[0], sin * x + cos * y + self.shift[1]]
    }

    pub fn inverse(&self) -> Self {
        let [cos, sin] = self.step;
        Self::through(self.shift, [0.0; 2], [cos, -sin].map(|value| value / self.scale().powi(2)))
    }

    pub fn scale(&self) -> f64 {
        self.step[0].hypot(self.step[1])
    }
}
