//! Images to features, on all threads, holding one image for each.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crosspose_core::{Rows, Vectors, check_values};
use crosspose_dataset::{Listing, Pose, Record, read_landmarks};
use crosspose_features::{Extractor, Point, Subject};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;

/// A third of what a network usually sees.
const SOFT_SIDE: f64 = 224.0 / 3.0;

/// A change made to a picture before its features are computed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Treatment {
    None,
    /// Down by this factor and up again.
    Degrade(f64),
    /// The same, by the factor that leaves the subject [`SOFT_SIDE`] pixels across.
    Soften,
}

/// The treatment of each row.
pub(crate) type Treatments<'a> = &'a (dyn Fn(usize) -> Treatment + Sync);

/// Whether softening lowers this sample's resolution when it trains. One sample in three is picked, by its labels and
/// its file's name, so the choice does not depend on the order or the form of the input. A picture in memory has no name,
/// and goes by its row.
pub fn is_softened(record: &Record) -> bool {
    let name = record.path.as_deref().and_then(Path::file_name);
    let name = name.map_or_else(|| record.row.unwrap_or(0).to_string().into(), |name| name.to_string_lossy());
    let (identity, pose) = (record.identity.as_deref().unwrap_or_default(), record.pose.as_ref().map(Pose::to_string));
    xxh3_64(format!("{identity}/{}/{name}", pose.unwrap_or_default()).as_bytes()).is_multiple_of(3)
}

impl Treatment {
    pub fn degrade(factor: f64) -> Result<Self> {
        if factor >= 1.0 && factor.is_finite() {
            return Ok(Self::Degrade(factor));
        }
        Err(Error::Options("--downscale is the factor to shrink by, so it must be 1 or more".into()))
    }
}

/// The rows that could be read, and their features.
pub(crate) fn extract(
    input: &Input,
    rows: &[usize],
    extractor: &Extractor,
    treatment: Treatments<'_>,
    job: &Job<'_>,
) -> Result<(Vec<usize>, Vectors)> {
    let width = extractor.width();
    let mut values = vec![0.0; rows.len() * width];
    let (queue, failures) = (Mutex::new(values.chunks_exact_mut(width).enumerate()), Mutex::new(Vec::new()));
    let (done, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
    let next = || queue.lock().ok()?.next().filter(|_| !stop.load(Relaxed));
    let work = || -> Result<()> {
        while let Some((index, out)) = next() {
            match extract_one(input, rows[index], extractor, treatment(rows[index])) {
                Ok(features) => out.copy_from_slice(&features),
                Err(error) => {
                    stop.fetch_or(job.skip_broken.is_none(), Relaxed);
                    failures
                        .lock()
                        .expect("no worker panics")
                        .push((index, error.at(input.listing.place(rows[index]))));
                }
            }
            let reported = job.progress.step("reading images", done.fetch_add(1, Relaxed) + 1, rows.len());
            reported.inspect_err(|_| stop.store(true, Relaxed))?;
        }
        Ok(())
    };
    // Threads of their own: a rayon worker that waits for a network's pool would start on more images meanwhile.
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..rayon::current_num_threads().min(rows.len())).map(|_| scope.spawn(work)).collect();
        work().and(others.into_iter().try_for_each(|other| other.join().expect("no worker panics")))
    })?;

    let mut failures = failures.into_inner().expect("no worker panics");
    failures.sort_by_key(|(index, _)| *index);
    let failed: Vec<usize> = failures.iter().map(|(index, _)| *index).collect();
    failures.into_iter().try_for_each(|(_, error)| job.skip(error))?;
    let mut kept = Vec::new();
    for (index, &row) in rows.iter().enumerate().filter(|(index, _)| failed.binary_search(index).is_err()) {
        values.copy_within(index * width..(index + 1) * width, kept.len() * width);
        kept.push(row);
    }
    values.truncate(kept.len() * width);
    Ok((kept, Vectors::new(values, width)))
}

fn extract_one(input: &Input, row: usize, extractor: &Extractor, treatment: Treatment) -> Result<Vec<f32>> {
    let (listing, mut picture) = (&input.listing, input.picture(row)?);
    let crop = listing.records()[row].crop();
    let [width, height] = crop.map_or(picture.size().map(|side| side as f64), |[_, _, width, height]| [width, height]);
    match treatment {
        Treatment::None => {}
        Treatment::Degrade(factor) => picture = picture.degraded(factor),
        Treatment::Soften => picture = picture.degraded((width * height).sqrt() / SOFT_SIDE),
    }
    let wanted = extractor.recipe().landmark_count().is_some();
    let landmarks: Vec<Point> =
        listing.landmarks_path(row).filter(|_| wanted).map_or(Ok(Vec::new()), |file| read_landmarks(&file))?;
    let features = extractor.extract(&Subject { picture: &picture, crop, landmarks: &landmarks })?;
    check_values(Rows::new(&features, features.len()))
        .map_err(|_| Error::Options("its features are not finite".into()))?;
    Ok(features)
}

pub(crate) fn image_path(listing: &Listing, row: usize) -> Result<PathBuf> {
    let problem = "there is no image; fill in the \"path\" column, or give ready features with --vectors";
    listing.image_path(row).ok_or_else(|| Error::Options(problem.into()))
}

/// Finds a missing image before any is decoded.
pub(crate) fn require_images(listing: &Listing, rows: &[usize]) -> Result<()> {
    let require = |row: usize| {
        let file = image_path(listing, row)?;
        file.metadata().map(drop).map_err(|error| {
            let problem = format!("{error}; a manifest's paths are relative to the manifest");
            Error::Features(crosspose_features::Error::File { file, problem })
        })
    };
    rows.iter().try_for_each(|&row| require(row).map_err(|error: Error| error.at(listing.place(row))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_of_one_identitys_unnamed_pictures_are_softened() {
        let record = |row| Record { identity: Some("ada".into()), row: Some(row), ..Record::default() };
        assert!((80..120).contains(&(0..300).map(record).filter(is_softened).count()));
    }
}
