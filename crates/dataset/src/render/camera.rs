//! Pictures of a head.

use image::{ImageBuffer, Luma, Rgb, RgbImage};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::head::{Head, Surface, Vector, dot, each, unit};

/// Half the width of the view, in head units.
const HALF_VIEW: f32 = 1.1;
const CAMERA_DISTANCE: f32 = 6.0;
const MILLIMETRES_PER_UNIT: f32 = 120.0;

/// One lamp, the light of the room, and the wall behind.
#[derive(Debug, Clone, Copy)]
pub struct Light {
    direction: Vector,
    strength: f32,
    ambient: f32,
    wall: f32,
}

impl Light {
    /// The lighting that `seed` stands for.
    pub fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |low: f32, high: f32| random.random_range(low..high);
        Self {
            direction: unit([pick(-1.2, 1.2), pick(-0.1, 0.7), 1.0]),
            strength: pick(0.5, 0.8),
            ambient: pick(0.2, 0.35),
            wall: pick(0.55, 0.8),
        }
    }
}

/// A square orthographic view of a turned head.
#[derive(Debug, Clone, Copy)]
pub struct Shot {
    /// In degrees; 0 is frontal.
    pub yaw: f32,
    /// Fixed to the camera.
    pub light: Light,
    /// In pixels.
    pub side: u32,
}

impl Shot {
    /// The shaded picture, with four rays to a pixel.
    pub fn colour(&self, head: &Head) -> RgbImage {
        let Light { direction, strength, ambient, wall } = self.light;
        let (cast, lamp) = (self.caster(head), turn(direction, self.yaw.to_radians().sin_cos()));
        let shade = |surface: Surface| {
            let light = ambient + strength * dot(surface.normal, lamp).max(0.0);
            surface.colour.map(|channel| channel * light)
        };
        RgbImage::from_fn(self.side, self.side, |x, y| {
            let rays = [(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)];
            let seen = rays.map(|(dx, dy)| cast(x as f32 + dx, y as f32 + dy).map_or([wall; 3], shade));
            Rgb(each(|i| seen.iter().map(|colour| colour[i]).sum::<f32>() / 4.0)
                .map(|value| (255.0 * value.sqrt()) as u8))
        })
    }

    /// Distance from the camera in millimetres, and 0 where there is no head.
    pub fn depth(&self, head: &Head) -> ImageBuffer<Luma<u16>, Vec<u16>> {
        let cast = self.caster(head);
        ImageBuffer::from_fn(self.side, self.side, |x, y| {
            let surface = cast(x as f32 + 0.5, y as f32 + 0.5);
            Luma([surface.map_or(0.0, |surface| surface.distance * MILLIMETRES_PER_UNIT) as u16])
        })
    }

    /// The head's fifteen landmarks in pixels, hidden ones included.
    pub fn landmarks(&self, head: &Head) -> Vec<[f32; 2]> {
        let pixel = |value: f32| (value / HALF_VIEW + 1.0) * self.side as f32 / 2.0 - 0.5;
        let back = (-self.yaw).to_radians().sin_cos();
        head.landmarks().into_iter().map(|point| turn(point, back)).map(|[x, y, _]| [pixel(x), pixel(-y)]).collect()
    }

    /// What the ray through a position in the picture meets.
    fn caster<'a>(&self, head: &'a Head) -> impl Fn(f32, f32) -> Option<Surface> + 'a {
        let (angle, side) = (self.yaw.to_radians().sin_cos(), self.side as f32);
        let direction = turn([0.0, 0.0, -1.0], angle);
        let place = move |pixel: f32| (2.0 * pixel / side - 1.0) * HALF_VIEW;
        move |x, y| head.surface(turn([place(x), -place(y), CAMERA_DISTANCE], angle), direction)
    }
}

/// From the camera's frame to the head's.
fn turn([x, y, z]: Vector, (sine, cosine): (f32, f32)) -> Vector {
    [cosine * x - sine * z, y, sine * x + cosine * z]
}
