use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use crosspose::Method::{self, *};
use crosspose::dataset::layouts::multipie::{self, Shot};
use crosspose::dataset::{Record, read_landmarks};
use crosspose::eval::Protocol;
use crosspose::{FeatureChoice, Settings};

use super::pose_pairs::{self, PosePairs, Published};
use super::{FCPRF, if_present, label};
use crate::reproduce::document::Section;
use crate::reproduce::grid::Grid;
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{Trial, degrees, features, first_identities, images, protocol};

const CAMERAS: [&str; 4] = ["13_0", "14_0", "05_0", "04_1"];
const TABLE_1: [(Method, &str, [f64; 4]); 11] = [
    (Mds, "sift", [32.8, 44.8, 47.0, 48.5]),
    (Kissme, "sift", [46.9, 53.9, 55.2, 54.3]),
    (Gma, "sift", [65.0, 70.1, 70.3, 64.2]),
    (Mvda, "sift", [45.7, 55.0, 53.8, 42.9]),
    (Kissme, "fcprf", [54.0, 71.2, 73.4, 61.0]),
    (Scdl, "sift", [66.3, 73.0, 72.7, 64.1]),
    (Cfdl, "sift", [65.9, 72.0, 72.8, 64.7]),
    (ScdlKissme, "sift", [69.1, 75.1, 74.0, 67.6]),
    (CfdlKissme, "sift", [68.9, 74.1, 74.6, 68.1]),
    (Dpfd, "sift", [74.5, 78.0, 74.0, 70.1]),
    (Adpr, "sift", [75.3, 78.0, 76.1, 72.0]),
];
const TABLE_5: [(&str, [[f64; 4]; 2]); 2] = [
    ("HR-LR", [[32.2, 52.8, 53.1, 32.8], [39.6, 54.6, 55.3, 39.2]]),
    ("HR-HR", [[88.3, 97.0, 97.0, 91.3], [91.9, 98.0, 98.0, 93.9]]),
];
const AAM_POSES: [f64; 7] = [-45.0, -30.0, -15.0, 0.0, 15.0, 30.0, 45.0];
const AAM: Published = Published {
    matrix: &[
        [100.0, 98.4, 94.2, 78.5, 73.4, 70.5, 68.0],
        [98.6, 100.0, 98.9, 92.4, 87.7, 83.4, 74.9],
        [96.3, 98.0, 100.0, 97.4, 93.9, 87.1, 76.7],
        [78.3, 93.3, 95.8, 100.0, 99.5, 93.1, 86.3],
        [76.3, 87.5, 93.7, 99.8, 100.0, 98.8, 93.3],
        [74.9, 79.3, 83.1, 93.2, 99.2, 100.0, 98.5],
        [70.7, 73.9, 75.5, 87.7, 94.8, 99.6, 100.0],
    ],
    means: &[76.7, 80.1, 83.2, 88.8, 89.7],
};

/// Images that all have the same number of landmarks.
struct Faces {
    shots: Vec<Shot>,
    records: Vec<Record>,
    /// The factor that brings a face to the paper's low resolution of about 20 pixels.
    downscale: f64,
}

impl Faces {
    fn load(sources: &Sources, section: &mut Section, choose: impl Fn(Vec<Shot>) -> Vec<Shot>) -> Result<Option<Self>> {
        let Some(root) = section.needs(sources.multipie()) else { return Ok(None) };
        let mut by_count = HashMap::<usize, Vec<Shot>>::new();
        let mut heights = Vec::new();
        for shot in multipie::read(&root)?.into_iter().filter(|shot| degrees(&shot.record).abs() <= 45.0) {
            if let Some(points) = shot
                .record
                .region
                .as_ref()
                .and_then(|region| region.landmarks.as_deref())
                .map(read_landmarks)
                .transpose()?
            {
                let ys = || points.iter().map(|point| point[1]);
                heights.push(ys().fold(f64::MIN, f64::max) - ys().fold(f64::MAX, f64::min));
                by_count.entry(points.len()).or_default().push(shot);
            }
        }
        let commonest = by_count.into_iter().max_by_key(|(count, shots)| (shots.len(), *count));
        let Some((_, shots)) =
            section.needs(commonest.ok_or("put Multi-PIE's landmark files anywhere in `DIR/multipie`.".into()))
        else {
            return Ok(None);
        };
        // Landmarks span about three quarters of a face crop's height.
        let shots = choose(shots);
        let crop = heights.iter().sum::<f64>() / heights.len() as f64 / 0.75;
        Ok(Some(Self {
            records: shots.iter().map(|shot| shot.record.clone()).collect(),
            shots,
            downscale: (crop / 20.0).max(3.0),
        }))
    }

    /// Each subject's first recording, within 30 degrees.
    fn for_adpr(sources: &Sources, section: &mut Section) -> Result<Option<Self>> {
        Self::load(sources, section, |mut shots| {
            let mut first = HashMap::new();
            shots.retain(|shot| {
                let own = (shot.session, shot.recording);
                degrees(&shot.record).abs() <= 30.0 && *first.entry(shot.record.identity.clone()).or_insert(own) == own
            });
            shots
        })
    }

    /// One for each illumination of the gallery.
    fn protocols(&self, train_on_all_poses: bool) -> Vec<Protocol> {
        let trains = first_identities(&self.records, 100.0 / 337.0);
        let pose = |row: usize| degrees(&self.records[row]);
        let declare = |light| {
            let gallery = |row: usize| !trains[row] && pose(row) == 0.0 && self.shots[row].illumination == light;
            protocol(
                trains.len(),
                |row| trains[row] && (train_on_all_poses || pose(row).abs() != 15.0),
                gallery,
                |row| !trains[row] && pose(row) != 0.0,
            )
        };
        self.shots.iter().map(|shot| shot.illumination).collect::<BTreeSet<_>>().into_iter().map(declare).collect()
    }
}

fn aligned(mut choice: FeatureChoice) -> FeatureChoice {
    choice.options.align = choice.names.is_some();
    choice
}

pub fn table1(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "A frontal gallery at high resolution, averaged over its illuminations, and probes at low resolution from four \
         cameras. SIFT at the landmarks. ADPR and DPFD train on the frontal and the two outer cameras with 8 virtual \
         subspaces, and the other methods on all five.",
    );
    section.note(
        "Reconstruction: the paper does not state its split. We take each subject's first neutral recording, train on \
         the first 100 subjects of 337, use whichever landmarks are supplied in place of its 15, and shrink faces to \
         about 20 pixels, a third of the 60 that it appears to use.",
    );
    let faces = Faces::for_adpr(sources, section)?.map(|faces| (images(faces.records.clone()), faces));
    let open = |names, all_poses| {
        faces
            .as_ref()
            .map(|(input, faces)| {
                Trial::new(input, faces.protocols(all_poses), &aligned(features(names)), Some(faces.downscale))
            })
            .transpose()
    };
    let three_poses = open("sift", false)?;
    let five_poses = open("sift", true)?;
    let fcprf = open("fcprf", true)?;
    let mut table = Grid::new("Rank-1 (%) by the probes' camera", "Method", CAMERAS);
    for (method, names, paper) in TABLE_1 {
        let (name, trial) = match method {
            _ if names == "fcprf" => (FCPRF, &fcprf),
            Adpr | Dpfd => (label(method), &three_poses),
            _ => (label(method), &five_poses),
        };
        table.push(name, &if_present(trial, |trial| trial.by_pose(method, &Settings::default()))?, &paper);
    }
    section.grids.push(table);
    Ok(())
}

pub fn table5(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "Table 1's protocol with VGG-Face's fc6 layer from `--use vgg=FILE`, at low (LR) and high (HR) probe resolution. \
         A network serves both. With vectors, `--use vgg-lr=FILE` gives those whose non-frontal images were shrunk.",
    );
    let faces = Faces::for_adpr(sources, section)?;
    let mut table = Grid::new("Rank-1 (%) by the probes' camera", "Method", CAMERAS);
    for (resolution, paper) in TABLE_5 {
        let mut supplied = faces.as_ref().map(|faces| sources.fill("vgg", &faces.records, "pixels")).transpose()?;
        let is_low = resolution == "HR-LR";
        let is_network = supplied.iter().flatten().any(|(_, choice)| choice.names.is_some());
        if is_low && !is_network {
            supplied = faces.as_ref().map(|faces| sources.fill("vgg-lr", &faces.records, "fcprf")).transpose()?;
        }
        let supplied = supplied.and_then(|found| section.needs(found));
        let open = |((input, choice), faces): (&'_ (_, FeatureChoice), &Faces)| {
            let trial = Trial::new(
                input,
                faces.protocols(false),
                &aligned(choice.clone()),
                (is_low && is_network).then_some(faces.downscale),
            )?;
            anyhow::Ok([trial.by_pose(Nearest, &Settings::default())?, trial.by_pose(Adpr, &Settings::default())?])
        };
        let ours = supplied.as_ref().zip(faces.as_ref()).map(open).transpose()?.unwrap_or_default();
        (0..2).for_each(|index| {
            table.push(&format!("VGG-{resolution}-{}", ["NN", "ADPR"][index]), &ours[index], &paper[index])
        });
    }
    section.grids.push(table);
    Ok(())
}

pub fn frontal(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note("Nearest neighbour on SIFT for 100 subjects, with a high-resolution gallery and low-resolution probes in the same pose.");
    section.note(
        "Reconstruction: the paper's probes appear to be the gallery's own images, shrunk. That is a leak by our rules, \
         so the gallery has illumination 07 and the probes 06.",
    );
    let measure = |faces: &Faces| {
        let chosen = first_identities(&faces.records, 100.0 / 337.0);
        let at = |row: usize, pose, light| {
            chosen[row] && degrees(&faces.records[row]) == pose && faces.shots[row].illumination == light
        };
        let protocols =
            [0.0, 30.0].map(|pose| protocol(chosen.len(), |_| false, |row| at(row, pose, 7), |row| at(row, pose, 6)));
        Trial::new(&images(faces.records.clone()), protocols.to_vec(), &features("sift"), Some(faces.downscale))?
            .by_protocol(Nearest, &Settings::default())
    };
    let mut table = Grid::new("Rank-1 (%)", "Method", ["Frontal", "04_1"]);
    table.push("nearest", &if_present(&Faces::for_adpr(sources, section)?, measure)?, &[80.0, 67.0]);
    section.grids.push(table);
    Ok(())
}

pub fn aam(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "32 x 32 grey pixels of faces aligned by their landmarks, in seven poses. The first 231 subjects of 337 train. \
         The paper's means include seven same-pose cells, all 100 for AAM, whose other cells average 88.0. Ours leave \
         them out. Its Figs. 3 and 4 are given only as curves.",
    );
    section.note("Reconstruction: a subject's 6 images are its first with illumination 00 or 19, which we take to be those with no flash.");
    let faces = Faces::load(sources, section, |mut shots| {
        let mut counts = HashMap::<_, usize>::new();
        shots.retain(|shot| [0, 19].contains(&shot.illumination));
        shots.retain(|shot| {
            *counts
                .entry((shot.record.identity.clone(), degrees(&shot.record) as i32))
                .and_modify(|n| *n += 1)
                .or_insert(1)
                <= 6
        });
        shots
    })?;
    let set = faces.map(|faces| (first_identities(&faces.records, 231.0 / 337.0), images(faces.records)));
    let features = aligned(features("pixels"));
    pose_pairs::tables(
        section,
        set.as_ref().map(|(trains, input)| PosePairs { input, features: &features, trains }).as_ref(),
        &AAM_POSES,
        &AAM,
    )
}
