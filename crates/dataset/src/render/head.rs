//! A head as a union of ellipsoids with painted features. x is to the right, y up and z out of the face.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(super) type Vector = [f32; 3];

pub(super) fn each(value: impl Fn(usize) -> f32) -> Vector {
    [value(0), value(1), value(2)]
}

pub(super) fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(super) fn unit(a: Vector) -> Vector {
    let length = dot(a, a).sqrt();
    a.map(|value| value / length)
}

fn mix(a: Vector, b: Vector, share: f32) -> Vector {
    each(|i| a[i] + share * (b[i] - a[i]))
}

#[derive(Debug, Clone)]
struct Ellipsoid {
    centre: Vector,
    radii: Vector,
}

impl Ellipsoid {
    /// How far along the ray it is first met.
    fn meet(&self, origin: Vector, direction: Vector) -> Option<f32> {
        let (o, d) = (each(|i| (origin[i] - self.centre[i]) / self.radii[i]), each(|i| direction[i] / self.radii[i]));
        let (a, b) = (dot(d, d), dot(o, d));
        let discriminant = b * b - a * (dot(o, o) - 1.0);
        (discriminant > 0.0).then(|| (-b - discriminant.sqrt()) / a)
    }

    fn normal(&self, point: Vector) -> Vector {
        unit(each(|i| (point[i] - self.centre[i]) / self.radii[i].powi(2)))
    }
}

/// Where a ray meets the head.
pub(super) struct Surface {
    pub distance: f32,
    pub normal: Vector,
    pub colour: Vector,
}

/// One rendered identity.
#[derive(Debug, Clone)]
pub struct Head {
    /// The hair comes first.
    parts: Vec<Ellipsoid>,
    skin: Vector,
    hair: Vector,
    iris: Vector,
    lips: Vector,
    /// x and y of the right eye's centre, then its half width and half height.
    eye: [f32; 4],
    /// Height above the eye, half thickness and slope.
    brow: [f32; 3],
    /// Height, half width and half thickness.
    mouth: [f32; 3],
    hairline: f32,
    beard: f32,
    nose_tip: Vector,
}

impl Head {
    /// The head that `seed` stands for.
    pub fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |low: f32, high: f32| random.random_range(low..high);
        let skull = [pick(0.54, 0.68), pick(0.72, 0.86), pick(0.64, 0.72)];
        let (volume, nose) = (pick(0.03, 0.14), [pick(0.07, 0.13), pick(0.15, 0.24), pick(0.14, 0.24)]);
        let nose_centre = [0.0, pick(-0.14, -0.04), skull[2] - 0.06];
        let (ear, ear_height) = ([pick(0.06, 0.11), pick(0.12, 0.19), 0.09], pick(-0.06, 0.06));
        let part = |centre, radii| Ellipsoid { centre, radii };
        let parts = vec![
            part(
                [0.0, pick(0.12, 0.26), -0.16],
                [skull[0] + volume, skull[1] * pick(0.8, 0.92), skull[2] + volume / 2.0],
            ),
            part([0.0, 0.05, 0.0], skull),
            part([0.0, pick(-0.36, -0.26), 0.1], [pick(0.38, 0.52), pick(0.48, 0.58), 0.52]),
            part(nose_centre, nose),
            part([-skull[0], ear_height, -0.02], ear),
            part([skull[0], ear_height, -0.02], ear),
            part([0.0, -0.9, -0.12], [pick(0.26, 0.36), 0.7, 0.3]),
        ];
        Self {
            parts,
            skin: mix([0.95, 0.76, 0.64], [0.5, 0.33, 0.23], pick(0.0, 1.0)),
            hair: mix([0.06, 0.05, 0.05], [pick(0.45, 0.8), pick(0.3, 0.55), pick(0.15, 0.35)], pick(0.0, 1.0).powi(2)),
            iris: [pick(0.05, 0.3), pick(0.1, 0.3), pick(0.05, 0.4)],
            lips: [pick(0.5, 0.75), pick(0.2, 0.35), pick(0.2, 0.35)],
            eye: [pick(0.2, 0.29), pick(0.08, 0.2), pick(0.09, 0.13), pick(0.04, 0.065)],
            brow: [pick(0.1, 0.17), pick(0.015, 0.045), pick(-0.25, 0.25)],
            mouth: [pick(-0.5, -0.38), pick(0.13, 0.24), pick(0.035, 0.07)],
            hairline: pick(0.44, 0.72),
            beard: pick(-0.9, 0.9).max(0.0),
            nose_tip: [0.0, nose_centre[1], nose_centre[2] + nose[2]],
        }
    }

    pub(super) fn surface(&self, origin: Vector, direction: Vector) -> Option<Surface> {
        let met =
            self.parts.iter().enumerate().filter_map(|(index, part)| Some((index, part.meet(origin, direction)?)));
        let (index, distance) = met.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let point = each(|i| origin[i] + distance * direction[i]);
        let colour = if index == 0 { self.hair } else { self.paint(point) };
        Some(Surface { distance, normal: self.parts[index].normal(point), colour })
    }

    fn paint(&self, [x, y, z]: Vector) -> Vector {
        let inside = |dx: f32, dy: f32, half_width: f32, half_height: f32| {
            z > 0.2 && (dx / half_width).powi(2) + (dy / half_height).powi(2) < 1.0
        };
        let ([eye_x, eye_y, eye_width, eye_height], [rise, thickness, slope]) = (self.eye, self.brow);
        let (dx, dy) = (x.abs() - eye_x, y - eye_y);
        if y > self.hairline - 0.5 * x * x || inside(dx, dy - rise - slope * dx, 1.3 * eye_width, thickness) {
            self.hair
        } else if inside(dx, dy, eye_width, eye_height) {
            if inside(dx, dy, 0.05, 0.06) { self.iris } else { [0.92; 3] }
        } else if inside(x, y - self.mouth[0], self.mouth[1], self.mouth[2]) {
            self.lips
        } else if inside(x, y + 0.66, 0.52, 0.36) {
            mix(self.skin, self.hair, self.beard)
        } else {
            self.skin
        }
    }

    /// Fifteen points: the ends of the brows, the corners and centres of the eyes, the nose tip and four on the lips.
    pub(super) fn landmarks(&self) -> Vec<Vector> {
        let ([x, y, width, _], [mouth, half_width, half_height]) = (self.eye, self.mouth);
        let right =
            [[x - width, y + self.brow[0]], [x + width, y + self.brow[0]], [x - width, y], [x, y], [x + width, y]];
        let lips = [[-half_width, mouth], [half_width, mouth], [0.0, mouth + half_height], [0.0, mouth - half_height]];
        let on_face = |[x, y]: [f32; 2]| {
            [x, y, self.surface([x, y, 2.0], [0.0, 0.0, -1.0]).map_or(0.0, |surface| 2.0 - surface.distance)]
        };
        let flat = right.iter().map(|&[x, y]| [-x, y]).chain(right).chain(lips);
        flat.map(on_face).chain([self.nose_tip]).collect()
    }
}
