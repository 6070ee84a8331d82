//! A seeded set of shaded 3D heads. It needs no files, and no result on it says anything about real faces.

mod camera;
mod head;

use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

pub use self::camera::{Light, Shot};
pub use self::head::Head;
use crate::error::{Error, Result};
use crate::manifest::write_manifest;
use crate::pose::Pose;
use crate::record::{Record, Split};

const TRAINING_IDENTITIES: u64 = 100;
const TRAINING_YAWS: [f32; 3] = [-60.0, 0.0, 60.0];
const LIGHTS_PER_TRAINING_YAW: usize = 3;
const TEST_IDENTITIES: u64 = 30;
const PROBE_YAWS: [f32; 6] = [-50.0, -35.0, -20.0, 20.0, 35.0, 50.0];
const SIDE: u32 = 64;

/// Renders the demo set into `folder`, and returns the path of its manifest.
///
/// The gallery and probes show other identities than the training images, and the probes other poses.
/// `progress` is told how many images there are in all, each time that one is finished.
pub fn write_demo_set(folder: &Path, seed: u64, progress: &(dyn Fn(usize) + Sync)) -> Result<PathBuf> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut shots = Vec::new();
    for person in 0..TRAINING_IDENTITIES + TEST_IDENTITIES {
        let head = Head::new(random.random());
        let views: Vec<(Split, f32)> = if person < TRAINING_IDENTITIES {
            TRAINING_YAWS.iter().flat_map(|&yaw| [(Split::Train, yaw); LIGHTS_PER_TRAINING_YAW]).collect()
        } else {
            [(Split::Gallery, 0.0)].into_iter().chain(PROBE_YAWS.map(|yaw| (Split::Probe, yaw))).collect()
        };
        for (number, (split, yaw)) in views.into_iter().enumerate() {
            let record = Record {
                path: Some(format!("images/head{person:03}_{number}.png").into()),
                identity: Some(format!("head{person:03}")),
                pose: Some(Pose::Degrees(yaw.into())),
                split: Some(split),
                ..Record::default()
            };
            shots.push((record, head.clone(), Shot { yaw, light: Light::new(random.random()), side: SIDE }));
        }
    }
    let images = folder.join("images");
    std::fs::create_dir_all(&images).map_err(Error::io(&images))?;
    shots.par_iter().try_for_each(|(record, head, shot)| {
        let file = folder.join(record.path.as_deref().unwrap_or(Path::new("")));
        shot.colour(head).save(&file).map_err(|error| Error::invalid(&file, error))?;
        progress(shots.len());
        Ok(())
    })?;
    let manifest = folder.join("manifest.csv");
    let records: Vec<Record> = shots.into_iter().map(|(record, ..)| record).collect();
    std::fs::File::create(&manifest).and_then(|file| write_manifest(&records, file)).map_err(Error::io(&manifest))?;
    Ok(manifest)
}
