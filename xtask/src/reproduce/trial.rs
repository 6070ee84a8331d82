//! A protocol as a small declaration over the library calls that `evaluate` makes.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use crosspose::dataset::{Listing, Pose, Record};
use crosspose::eval::{Protocol, Summary};
use crosspose::evaluate::{Conditions, Experiment};
use crosspose::{FeatureChoice, Input, Job, Method, Settings, Training};

pub fn features(names: &str) -> FeatureChoice {
    FeatureChoice::named(names)
}

/// The default settings, with one change.
pub fn changed(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

pub fn images(records: impl IntoIterator<Item = Record>) -> Input<'static> {
    Input::images(Listing::from_records(Path::new(""), records.into_iter().collect()))
}

pub fn degrees(record: &Record) -> f64 {
    if let Some(Pose::Degrees(degrees)) = record.pose { degrees } else { f64::NAN }
}

/// For each record, whether its identity is among the first `share` of them in order of name.
pub fn first_identities(records: &[Record], share: f64) -> Vec<bool> {
    let names: Vec<_> = records.iter().map(|record| &record.identity).collect::<BTreeSet<_>>().into_iter().collect();
    let first = &names[..(names.len() as f64 * share).round() as usize];
    records.iter().map(|record| first.binary_search(&&record.identity).is_ok()).collect()
}

/// Which rows train, are enrolled and are probes.
pub fn protocol(
    rows: usize,
    train: impl Fn(usize) -> bool,
    gallery: impl Fn(usize) -> bool,
    probe: impl Fn(usize) -> bool,
) -> Protocol {
    let pick = |wanted: &dyn Fn(usize) -> bool| (0..rows).filter(|&row| wanted(row)).collect();
    Protocol { train: pick(&train), gallery: pick(&gallery), probes: pick(&probe) }
}

pub struct Trial<'a>(pub Experiment<'a>);

impl<'a> Trial<'a> {
    pub fn new(
        input: &'a Input<'a>,
        protocols: Vec<Protocol>,
        features: &FeatureChoice,
        downscale: Option<f64>,
    ) -> Result<Self> {
        let (training, conditions) = (
            Training { features: features.clone(), calibrate: false, ..Training::default() },
            Conditions { downscale, withhold_poses: false },
        );
        Ok(Self(Experiment::prepare(input, protocols, &training, conditions, &Job::default())?))
    }

    pub fn run(&self, method: Method, settings: &Settings) -> Result<Summary> {
        Ok(self.0.run(method, settings, None, &Job::default())?.summary)
    }

    /// In percent, over all protocols.
    pub fn rank1(&self, method: Method, settings: &Settings) -> Result<f64> {
        Ok(100.0 * self.run(method, settings)?.rank1)
    }

    /// In percent, for each probe pose in order.
    pub fn by_pose(&self, method: Method, settings: &Settings) -> Result<Vec<f64>> {
        Ok(self.run(method, settings)?.by_pose.iter().map(|group| 100.0 * group.rank1).collect())
    }

    /// In percent, for each protocol.
    pub fn by_protocol(&self, method: Method, settings: &Settings) -> Result<Vec<f64>> {
        Ok(self.run(method, settings)?.rank1_by_split.iter().map(|rank1| 100.0 * rank1).collect())
    }
}
