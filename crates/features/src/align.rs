//! Crops that are placed by any number of landmarks.

use crate::error::{Error, Result};
use crate::geometry::{Point, centroid, spread};
use crate::image::Image;
use crate::plane::Plane;
use crate::resize::Filter;

/// Where a square crop lies in an image: its centre, its scale and its rotation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame {
    /// The image's point at the middle of the crop.
    centre: Point,
    /// One step right in the crop, in the image's pixels.
    step: Point,
    side: usize,
}

/// The landmarks' spread, if it is a plausible number of pixels.
pub(crate) fn checked_spread(points: &[Point]) -> Result<f64> {
    let spread = spread(points);
    if (1.0..1e6).contains(&spread) { Ok(spread) } else { Err(Error::DegenerateLandmarks) }
}

/// The points about their centroid, at a spread of 1.
fn standardise(points: &[Point]) -> Result<Vec<Point>> {
    let [x, y] = centroid(points);
    let spread = checked_spread(points)?;
    Ok(points.iter().map(|point| [(point[0] - x) / spread, (point[1] - y) / spread]).collect())
}

/// The mean of the shapes that have `count` points, each standardised first.
pub(crate) fn mean_shape(shapes: &[Vec<Point>], count: usize) -> Result<Vec<Point>> {
    let mut sum = vec![[0.0; 2]; count];
    // A shape that cannot be used is reported with its image, when that is read.
    for shape in shapes.iter().filter(|shape| shape.len() == count).flat_map(|shape| standardise(shape)) {
        for (sum, point) in sum.iter_mut().zip(shape) {
            *sum = [sum[0] + point[0], sum[1] + point[1]];
        }
    }
    // Scaled up, since `standardise` expects pixels.
    standardise(&sum.iter().map(|point| point.map(|value| value * 100.0)).collect::<Vec<_>>())
}

impl Frame {
    /// A crop of `side` pixels that is `spreads` times as wide as the points' spread. Given a `template`, it is turned
    /// to match that best.
    pub fn around(points: &[Point], template: Option<&[Point]>, spreads: f64, side: usize) -> Result<Self> {
        let shape = standardise(points)?;
        let pairs = || shape.iter().zip(template.unwrap_or(&shape));
        let sine: f64 = pairs().map(|(own, model)| model[0] * own[1] - model[1] * own[0]).sum();
        let cosine: f64 = pairs().map(|(own, model)| model[0] * own[0] + model[1] * own[1]).sum();
        let angle = sine.atan2(cosine);
        let scale = spreads * spread(points) / side as f64;
        Ok(Self { centre: centroid(points), step: [scale * angle.cos(), scale * angle.sin()], side })
    }

    fn middle(&self) -> f64 {
        (self.side - 1) as f64 / 2.0
    }

    /// Where a point of the image lies in the crop.
    pub fn locate(&self, point: Point) -> Point {
        let [cos, sin] = self.step;
        let [dx, dy] = [point[0] - self.centre[0], point[1] - self.centre[1]];
        [cos * dx + sin * dy, cos * dy - sin * dx].map(|value| value / (cos * cos + sin * sin) + self.middle())
    }

    /// Cuts the crop. Past the image's edge, the edge repeats.
    pub fn cut(&self, image: &Image) -> Result<Image> {
        if !self.centre.iter().zip(image.size()).all(|(at, size)| (-0.5..size as f64).contains(at)) {
            return Err(Error::LandmarksOutside { size: image.size() });
        }
        let [cos, sin] = self.step;
        let reach = (cos.abs() + sin.abs()) * (self.side as f64 / 2.0 + 2.0) + 2.0;
        let corner = self.centre.map(|value| (value - reach).round().max(0.0));
        let [width, height] = [0, 1].map(|axis| self.centre[axis] + reach - corner[axis]);
        let region = image.crop([corner[0], corner[1], width, height])?;
        // Shrinking first keeps the bilinear sampling from aliasing.
        let size = region.size().map(|side| (side as f64 / cos.hypot(sin).max(1.0)).ceil() as usize);
        let small = region.resized(size, Filter::Bilinear);
        let source = |index: usize| {
            let [dx, dy] = [index % self.side, index / self.side].map(|value| value as f64 - self.middle());
            let at = [self.centre[0] + cos * dx - sin * dy, self.centre[1] + sin * dx + cos * dy];
            [0, 1].map(|axis| (at[axis] - corner[axis] + 0.5) * size[axis] as f64 / region.size()[axis] as f64 - 0.5)
        };
        let warp = |channel: usize| {
            let plane = small.channel(channel);
            Plane::new((0..self.side * self.side).map(|index| plane.sample(source(index))).collect(), self.side)
        };
        let channels = if image.has_colour() { 3 } else { 1 };
        Ok(Image::from_planes(&(0..channels).map(warp).collect::<Vec<_>>()))
    }
}
