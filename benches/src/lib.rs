//! Seeded inputs for timing. They have the sizes of real problems, and say nothing about accuracy.

use crosspose::adpr::Adpr;
use crosspose::baselines::Dpfd;
use crosspose::core::{Fit, Mat, Matcher, Projection, Result, Samples, Side, Templates, TrainingSet, Vectors};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Standard normal values.
pub fn gaussian(rows: usize, width: usize, seed: u64) -> Vectors {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut pair = || {
        let (radius, angle) =
            ((-2.0 * (1.0 - random.random::<f32>()).ln()).sqrt(), random.random::<f32>() * std::f32::consts::TAU);
        [radius * angle.cos(), radius * angle.sin()]
    };
    Vectors::new(std::iter::repeat_with(&mut pair).flatten().take(rows * width).collect(), width)
}

/// Labelled samples: an identity's own vector, a pose's own vector and noise, with variances that fall off along the
/// features as real ones do.
pub struct Posed {
    /// Sorted by identity, then pose.
    pub features: Vectors,
    /// The same in the precision for fitting.
    pub samples: Mat<f64>,
    /// For each sample.
    pub identities: Vec<usize>,
    /// For each sample: multiples of 15 degrees, one of them 0.
    pub poses: Vec<f64>,
}

impl Posed {
    /// `shots` samples of each identity in each pose.
    pub fn new(identities: usize, poses: usize, shots: usize, width: usize) -> Self {
        let rows = identities * poses * shots;
        let (own, turned, mut features) =
            (gaussian(identities, width, 1), gaussian(poses, width, 2), gaussian(rows, width, 3));
        let (identity, pose) = (|row: usize| row / shots / poses, |row: usize| row / shots % poses);
        for row in 0..rows {
            for (j, value) in features.row_mut(row).iter_mut().enumerate() {
                *value = (*value + own.row(identity(row))[j] + turned.row(pose(row))[j])
                    / (1.0 + (j % 128 + j / 128) as f32 / 16.0);
            }
        }
        let degrees = |row| 15.0 * (pose(row) as f64 - ((poses - 1) / 2) as f64);
        Self {
            samples: features.rows().to_f64(),
            features,
            identities: (0..rows).map(identity).collect(),
            poses: (0..rows).map(degrees).collect(),
        }
    }

    /// As a method takes them.
    pub fn data(&self) -> Result<TrainingSet<'_>> {
        TrainingSet::new(self.samples.as_ref(), &self.identities)?.with_poses(&self.poses)
    }
}

/// One probe and 80 gallery rows under one descriptor, as in the ADPR paper's Fig. 2.
pub struct Matching {
    /// The descriptor's name.
    pub name: &'static str,
    matcher: Box<dyn Matcher>,
    probe: Templates,
    gallery: Templates,
}

impl Matching {
    /// Each descriptor of 15 x 128 values from two poses, with this many subspaces in all: at least 2.
    pub fn descriptors(subspaces: usize) -> Result<[Self; 4]> {
        let set = Posed::new(50, 2, 3, 15 * 128);
        let (data, params) = (set.data()?, Adpr { intermediates: subspaces - 2, blocks: Some(15), ..Adpr::default() });
        let encode = |name, matcher: Box<dyn Matcher>| {
            let rows = |side, range| matcher.encode(side, Samples::new(set.features.rows().slice(range)));
            Ok::<_, crosspose::core::Error>(Self {
                name,
                probe: rows(Side::Probe, 80..81)?,
                gallery: rows(Side::Gallery, 0..80)?,
                matcher,
            })
        };
        let dpfd =
            Dpfd { intermediates: params.intermediates, blocks: params.blocks, ..Dpfd::default() }.fit(&data)?.model;
        let compact = encode("DPFD, compact", Box::new(dpfd.clone()))?;
        let (probe, gallery) = (dpfd.explicit(&compact.probe), dpfd.explicit(&compact.gallery));
        Ok([
            Self { name: "DPFD, explicit", matcher: Box::new(Projection::identity(probe.width())), probe, gallery },
            compact,
            encode("ADPR, unfolded", Box::new(Adpr { unfolded: true, ..params.clone() }.fit(&data)?.model))?,
            encode("ADPR, folded", Box::new(params.fit(&data)?.model))?,
        ])
    }

    /// The number of values in a descriptor.
    pub fn width(&self) -> usize {
        self.gallery.width()
    }

    /// Compares the probe with every gallery row.
    pub fn run(&self) -> Result<Vectors> {
        self.matcher.distances(&self.probe, &self.gallery)
    }
}
