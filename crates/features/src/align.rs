//! Crops placed by landmarks.

use crate::Point;
use crate::error::{Error, Result};
use crate::picture::{Filter, Picture};
use crate::plane::Plane;

/// A turn, a scale and a shift from a square crop to the picture that it is cut from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame {
    /// The picture's point at the middle of the crop.
    centre: Point,
    /// One step right in the crop, in the picture's pixels.
    step: Point,
    side: usize,
}

/// The points about their centroid at a root mean square distance of 1, with that centroid and distance.
fn standardise(points: &[Point]) -> Result<(Vec<Point>, Point, f64)> {
    let count = points.len() as f64;
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / count);
    let spread =
        (points.iter().map(|point| (point[0] - x).powi(2) + (point[1] - y).powi(2)).sum::<f64>() / count).sqrt();
    if !(1.0..1e6).contains(&spread) {
        return Err(Error::Subject("landmarks are in pixels, and there must be at least two that lie apart".into()));
    }
    Ok((points.iter().map(|point| [(point[0] - x) / spread, (point[1] - y) / spread]).collect(), [x, y], spread))
}

/// The mean of the shapes that have `count` points, each standardised first.
pub(crate) fn mean_shape(shapes: &[Vec<Point>], count: usize) -> Result<Vec<Point>> {
    let mut mean = vec![[0.0; 2]; count];
    // A shape that cannot be used is reported with its image, when that is read.
    for (shape, ..) in shapes.iter().filter(|shape| shape.len() == count).flat_map(|shape| standardise(shape)) {
        for (mean, point) in mean.iter_mut().zip(shape) {
            *mean = [mean[0] + point[0], mean[1] + point[1]];
        }
    }
    // Scaled up, since `standardise` expects pixels.
    Ok(standardise(&mean.iter().map(|point| point.map(|value| value * 100.0)).collect::<Vec<_>>())?.0)
}

impl Frame {
    /// A crop `spreads` times as wide as the points' spread. Given a `template`, it is turned to match that best.
    pub fn around(points: &[Point], template: Option<&[Point]>, spreads: f64, side: usize) -> Result<Self> {
        let (shape, centre, spread) = standardise(points)?;
        let pairs = || shape.iter().zip(template.unwrap_or(&shape));
        let sine: f64 = pairs().map(|(own, model)| model[0] * own[1] - model[1] * own[0]).sum();
        let angle = sine.atan2(pairs().map(|(own, model)| model[0] * own[0] + model[1] * own[1]).sum());
        let scale = spreads * spread / side as f64;
        Ok(Self { centre, step: [scale * angle.cos(), scale * angle.sin()], side })
    }

    fn middle(&self) -> f64 {
        (self.side - 1) as f64 / 2.0
    }

    /// Where a point of the picture lies in the crop.
    pub fn locate(&self, point: Point) -> Point {
        let ([c, s], dx, dy) = (self.step, point[0] - self.centre[0], point[1] - self.centre[1]);
        [c * dx + s * dy, c * dy - s * dx].map(|value| value / (c * c + s * s) + self.middle())
    }

    /// Cuts the crop. Past the picture's edge, the edge repeats.
    pub fn cut(&self, picture: &Picture) -> Result<Picture> {
        let ([c, s], [width, height]) = (self.step, picture.size());
        let reach = (c.abs() + s.abs()) * (self.side as f64 / 2.0 + 2.0) + 2.0;
        let corner = self.centre.map(|value| (value - reach).round().max(0.0));
        let inside = |axis: usize, size: usize| (-0.5..size as f64).contains(&self.centre[axis]);
        if !inside(0, width) || !inside(1, height) {
            return Err(Error::Subject(format!(
                "the landmarks lie outside the image, which is {width} x {height} when upright"
            )));
        }
        let near = picture.crop([
            corner[0],
            corner[1],
            self.centre[0] + reach - corner[0],
            self.centre[1] + reach - corner[1],
        ])?;
        // Shrinking first keeps the bilinear sampling from aliasing.
        let size = near.size().map(|side| (side as f64 / c.hypot(s).max(1.0)).ceil() as usize);
        let small = near.resized(size, Filter::Bilinear);
        let source = |index: usize| {
            let [dx, dy] = [index % self.side, index / self.side].map(|value| value as f64 - self.middle());
            let at = [self.centre[0] + c * dx - s * dy, self.centre[1] + s * dx + c * dy];
            [0, 1].map(|axis| (at[axis] - corner[axis] + 0.5) * size[axis] as f64 / near.size()[axis] as f64 - 0.5)
        };
        let warp = |channel: usize| {
            let plane = small.channel(channel);
            Plane::new((0..self.side * self.side).map(|index| plane.sample(source(index))).collect(), self.side)
        };
        Ok(Picture::from_planes(&(0..if picture.has_colour() { 3 } else { 1 }).map(warp).collect::<Vec<_>>()))
    }
}
