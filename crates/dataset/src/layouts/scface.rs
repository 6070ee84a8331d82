//! SCface (Grgic, Delac and Grgic, 2011): `<subject>_frontal.JPG` and `<subject>_cam<camera>_<distance>.jpg`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{record, require_some, stem};
use crate::error::Result;
use crate::folder::find_files;
use crate::media::is_image;
use crate::record::{Record, Region};
use crate::text::{extension, parse_number, read_text};

/// The set gives no angles. This one only sets the surveillance images apart from the mugshots.
const SURVEILLANCE_DEGREES: f64 = 30.0;

/// The side of a face's box, in root mean square distances of its four landmarks from their centre.
const BOX_SPREADS: f64 = 4.5;

/// One image.
#[derive(Debug, Clone, PartialEq)]
pub struct Shot {
    /// Its identity is the subject's three digits. It has a box if its landmarks were found.
    pub record: Record,
    /// The camera, 1 to 5, and the distance: 1, 2 and 3 are 4.2, 2.6 and 1.0 m. None for a mugshot.
    pub surveillance: Option<(u8, u8)>,
}

/// The cropped mugshots and the visible-light surveillance images, each once, in order of name.
///
/// Any `.txt` file below `root` may hold landmarks: on each line an image's stem, then x and y of four points.
pub fn read(root: &Path) -> Result<Vec<Shot>> {
    let mut boxes = HashMap::new();
    // Other text files, such as a readme in another encoding, have no such lines.
    for text in find_files(root, |file| extension(file) == "txt")?.iter().flat_map(|file| read_text(file)) {
        boxes.extend(text.lines().filter_map(face_box));
    }
    let mut images = find_files(root, is_image)?;
    // The landmarks are those of the cropped mugshots, which have the same names as the originals.
    let is_original = |file: &Path| !file.parent().is_some_and(|folder| stem(folder).contains("cropped"));
    images.sort_by(|a, b| (stem(a), is_original(a)).cmp(&(stem(b), is_original(b))));
    images.dedup_by(|a, b| stem(a) == stem(b));
    let parse = |file: &PathBuf| {
        let (subject, surveillance) = match stem(file).split('_').collect::<Vec<_>>()[..] {
            [subject, "frontal"] => (subject, None),
            [subject, camera, distance] => {
                let camera = camera.strip_prefix("cam")?.parse().ok().filter(|camera| (1..=5).contains(camera))?;
                (subject, Some((camera, distance.parse().ok()?)))
            }
            _ => return None,
        };
        let region = boxes.get(stem(file)).map(|&crop| Box::new(Region { crop: Some(crop), landmarks: None }));
        let degrees = surveillance.map_or(0.0, |_| SURVEILLANCE_DEGREES);
        Some(Shot { record: Record { region, ..record(file.clone(), subject.into(), degrees) }, surveillance })
    };
    require_some(images.iter().filter_map(parse).collect(), root, "001_frontal.JPG or 001_cam1_1.jpg")
}

fn face_box(line: &str) -> Option<(String, [f64; 4])> {
    let mut cells = line.split_whitespace();
    let (name, values) = (cells.next()?, cells.map(parse_number).collect::<Option<Vec<f64>>>()?);
    let (points @ [_, _, _, _], []) = values.as_chunks::<2>() else { return None };
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / 4.0);
    let side = BOX_SPREADS
        * (points.iter().map(|point| (point[0] - x).powi(2) + (point[1] - y).powi(2)).sum::<f64>() / 4.0).sqrt();
    (side > 1.0 && side.is_finite())
        .then(|| (name.into(), [x - side / 2.0, y - side / 2.0, side, side].map(f64::round)))
}
