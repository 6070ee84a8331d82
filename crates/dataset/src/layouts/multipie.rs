//! CMU Multi-PIE: `<subject>_<session>_<recording>_<camera>_<illumination>.png`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{record, require_some, stem};
use crate::error::Result;
use crate::folder::find_files;
use crate::media::is_image;
use crate::record::{Record, Region};
use crate::text::extension;

/// The cameras at head height, from -90 to 90 degrees in steps of 15.
pub const CAMERAS: [&str; 13] =
    ["110", "120", "090", "080", "130", "140", "051", "050", "041", "190", "200", "010", "240"];

/// The (session, recording) pairs with a neutral expression.
const NEUTRAL: [(u8, u8); 5] = [(1, 1), (2, 1), (3, 1), (4, 1), (4, 2)];

/// One image.
#[derive(Debug, Clone, PartialEq)]
pub struct Shot {
    /// Its identity is the subject's three digits.
    pub record: Record,
    /// From 1 to 4.
    pub session: u8,
    /// Within the session.
    pub recording: u8,
    /// From 0 to 19.
    pub illumination: u8,
}

/// Every neutral image from a camera at head height, in order of name.
///
/// Landmarks may lie anywhere below `root`, as `<stem>_lm.mat` or as a text file called `<stem>.pos`, `.pts` or
/// `.txt`. The illuminations of one recording are taken within a second, so they share whichever has landmarks.
pub fn read(root: &Path) -> Result<Vec<Shot>> {
    let is_landmarks = |file: &Path| ["mat", "pos", "pts", "txt"].contains(&extension(file).as_str());
    let (mut images, marked): (Vec<_>, Vec<_>) =
        find_files(root, |file| is_image(file) || is_landmarks(file))?.into_iter().partition(|file| is_image(file));
    let moment = |file: &Path| stem(file).split('_').take(4).collect::<Vec<_>>().join("_");
    let landmarks: HashMap<String, PathBuf> = marked.into_iter().map(|file| (moment(&file), file)).collect();
    images.sort_by(|a, b| stem(a).cmp(stem(b)));
    images.dedup_by(|a, b| stem(a) == stem(b));
    let parse = |file: &PathBuf| {
        let [subject, session, recording, camera, illumination] = stem(file).split('_').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (session, recording) =
            Some((session.parse().ok()?, recording.parse().ok()?)).filter(|pair| NEUTRAL.contains(pair))?;
        let degrees = 15.0 * CAMERAS.iter().position(|known| *known == camera)? as f64 - 90.0;
        let region =
            landmarks.get(&moment(file)).map(|file| Box::new(Region { crop: None, landmarks: Some(file.clone()) }));
        let record = Record { region, ..record(file.clone(), subject.into(), degrees) };
        Some(Shot { record, session, recording, illumination: illumination.parse().ok()? })
    };
    require_some(images.iter().filter_map(parse).collect(), root, "001_01_01_051_07.png")
}
