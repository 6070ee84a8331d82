//! RGB-D Object (Lai, Bo, Ren and Fox, 2011): `<category>_<instance>_<video>_<frame>_crop.png` and its companions.

use std::path::{Path, PathBuf};

use super::{pose, record, require_some, stem};
use crate::error::{Error, Result};
use crate::folder::find_files;
use crate::media::is_image;
use crate::record::Record;
use crate::text::{parse_number, read_text};

/// Which of a frame's two images to list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// `_crop.png`.
    Colour,
    /// `_depthcrop.png`.
    Depth,
}

/// One frame.
#[derive(Debug, Clone, PartialEq)]
pub struct Shot {
    /// Its identity is `<category>_<instance>`.
    pub record: Record,
    /// Which object of its category, from 1.
    pub instance: u16,
    /// Which turn of the turntable.
    pub video: u16,
    /// Within the video.
    pub frame: u16,
}

/// Every frame, in order of object, video and frame.
///
/// A frame with no `_pose.txt` gets the pose of the nearest frame that has one, turned on by its share of the video,
/// which is taken to be one whole turn.
pub fn read(root: &Path, channel: Channel) -> Result<Vec<Shot>> {
    let suffix = if channel == Channel::Depth { "_depthcrop" } else { "_crop" };
    let parse = |file: PathBuf| {
        let name = stem(&file).strip_suffix(suffix)?;
        // From the right, since a category may hold underscores.
        let [frame, video, identity] = name.rsplitn(3, '_').collect::<Vec<_>>()[..] else { return None };
        let (instance, video, frame) =
            (identity.rsplit('_').next()?.parse().ok()?, video.parse().ok()?, frame.parse().ok()?);
        Some((
            Shot { record: record(file.clone(), identity.into(), 0.0), instance, video, frame },
            file.with_file_name(format!("{name}_pose.txt")),
        ))
    };
    let mut frames: Vec<(Shot, PathBuf)> = find_files(root, is_image)?.into_iter().filter_map(parse).collect();
    frames.sort_by_cached_key(|(shot, _)| (shot.record.identity.clone(), shot.video, shot.frame));

    let mut shots = Vec::new();
    for video in frames.chunk_by(|(a, _), (b, _)| (&a.record.identity, a.video) == (&b.record.identity, b.video)) {
        let (first, last) = (f64::from(video[0].0.frame), f64::from(video[video.len() - 1].0.frame));
        let turn = |frame: u16| 360.0 * (f64::from(frame) - first) / (last - first + 1.0);
        let measure = |(shot, file): &(Shot, PathBuf)| match parse_number(&read_text(file)?) {
            Some(degrees) if degrees.is_finite() => Ok((shot.frame, degrees)),
            _ => Err(Error::invalid(file, "it must hold one angle in degrees")),
        };
        let measured = video.iter().filter(|(_, file)| file.exists()).map(measure).collect::<Result<Vec<_>>>()?;
        for (shot, _) in video {
            let nearest = measured.iter().min_by_key(|(frame, _)| frame.abs_diff(shot.frame));
            let degrees =
                nearest.map_or(turn(shot.frame), |&(frame, degrees)| degrees + (turn(shot.frame) - turn(frame)));
            shots.push(Shot { record: Record { pose: pose(degrees), ..shot.record.clone() }, ..*shot });
        }
    }
    require_some(shots, root, &format!("apple_1_1_1{suffix}.png"))
}
