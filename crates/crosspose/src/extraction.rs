//! From an input's rows to their subjects' features, on all threads, holding one image for each.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crosspose_core::{CowRows, MAX_MAGNITUDE, Rows, Vectors, check_values};
use crosspose_dataset::{Pose, Record, require_memory};
use crosspose_features::{Extractor, Face, Image, Part, Point, Resolution, Subject};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::observation::{Observation, measure_quality};

/// Images that each thread is given at a time. A broken one ends the job once its round is over.
const IMAGES_PER_ROUND: usize = 32;

/// What samples are read for. It decides which subjects an image has, and what is an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The features alone of each row's one subject.
    Features,
    /// Each row's one subject.
    Verification,
    /// Each row's one subject, which must not be blank.
    Enrolment,
    /// Each row's one subject, if it can be found.
    Study,
    /// Every subject that a row has.
    Identification,
}

/// The resolution at which each row is seen.
pub(crate) type Resolutions<'a> = &'a (dyn Fn(usize) -> Resolution + Sync);

/// Every row at its full resolution.
pub(crate) const FULL: Resolutions<'static> = &|_| Resolution::Full;

/// The subjects of some of an input's rows.
#[derive(Debug, Clone)]
pub(crate) struct Batch<'a> {
    /// Each subject's index in the listing, in rising order. An image with several faces comes several times.
    pub rows: Vec<usize>,
    pub features: CowRows<'a>,
    /// One for each subject, or none for ready vectors.
    observations: Vec<Observation>,
    /// The rows in which no face was found, where that is no error.
    pub faceless: Vec<usize>,
}

impl Batch<'_> {
    pub fn observation(&self, input: &Input, subject: usize) -> Observation {
        let listed = || Observation {
            bounds: input.listing.records()[self.rows[subject]].pixel_crop(),
            ..Observation::default()
        };
        self.observations.get(subject).copied().unwrap_or_else(listed)
    }
}

/// Whether softening lowers this sample's resolution when it trains. One sample in three is picked, by its labels and
/// its file's name, so the choice does not depend on the order or the form of the input. An image in memory has no name,
/// and goes by its row.
pub fn is_softened(record: &Record) -> bool {
    let name = record.path.as_deref().and_then(Path::file_name);
    let name = name.map_or_else(|| record.row.unwrap_or(0).to_string().into(), |name| name.to_string_lossy());
    let identity = record.identity.as_deref().unwrap_or_default();
    let pose = record.pose.as_ref().map_or_default(Pose::to_string);
    xxh3_64(format!("{identity}/{pose}/{name}").as_bytes()).is_multiple_of(3)
}

/// The resolution that is left after shrinking by `factor`.
pub(crate) fn downscaled(factor: f64) -> Result<Resolution> {
    if factor >= 1.0 && factor.is_finite() {
        return Ok(Resolution::Reduced(factor));
    }
    Err(Error::invalid_option("downscale", factor, "the factor to shrink by, which is 1 or more"))
}

/// The subjects of those `rows` that can be read, of which there is at least one unless the input is a part of another.
pub(crate) fn read<'a>(
    input: &'a Input,
    rows: &[usize],
    extractor: Option<&Extractor>,
    purpose: Purpose,
    resolutions: Resolutions<'_>,
    job: &Job<'_>,
) -> Result<Batch<'a>> {
    require_room(input, rows.len(), extractor, purpose)?;
    let batch = match (input.vectors(), extractor) {
        (Some(_), _) if rows.iter().any(|&row| resolutions(row) != Resolution::Full) => {
            return Err(Error::NeedsImages("lowering the resolution"));
        }
        (Some((file, vectors)), _) => select_vectors(input, file, vectors, rows, job)?,
        (None, Some(extractor)) => {
            let mut batch = Batch {
                rows: Vec::new(),
                features: Vectors::zeros(0, 1).into(),
                observations: Vec::new(),
                faceless: Vec::new(),
            };
            let mut features = Vectors::zeros(0, extractor.width());
            let extract = |row| Extraction { input, extractor, purpose, row, resolution: resolutions(row) }.subjects();
            for_each_image(input, rows, job, extract, |row, subjects| {
                if subjects.is_empty() {
                    batch.faceless.push(row);
                }
                for (values, observation) in subjects {
                    features.extend(Rows::new(&values, values.len()));
                    batch.rows.push(row);
                    batch.observations.push(observation);
                }
            })?;
            Batch { features: features.into(), ..batch }
        }
        (None, None) => return Err(Error::NeedsVectors),
    };
    let is_part = input.first_row.is_some();
    if batch.rows.is_empty() && batch.faceless.is_empty() && !rows.is_empty() && !is_part {
        return Err(nothing_read(input));
    }
    Ok(batch)
}

/// The error for an input all of whose samples were skipped.
pub(crate) fn nothing_read(input: &Input) -> Error {
    input.listing.whole().invalid("none of the samples could be read").into()
}

/// Fails unless there is memory for the features of `rows` samples. Those of images are held as f32, and once more while
/// they grow. A study copies them as f64.
fn require_room(input: &Input, rows: usize, extractor: Option<&Extractor>, purpose: Purpose) -> Result<()> {
    let (width, held) = match input.vector_width() {
        Some(width) => (width, 0),
        None => (extractor.map_or(0, Extractor::width), 2 * size_of::<f32>()),
    };
    let copied = if purpose == Purpose::Study { size_of::<f64>() } else { 0 };
    Ok(require_memory(&input.listing.whole().file, rows as u64 * width as u64 * (held + copied) as u64)?)
}

/// Does `work` for each row on all threads, and hands the results to `collect` in order. A row that fails ends the job,
/// or is skipped.
pub(crate) fn for_each_image<T: Send>(
    input: &Input,
    rows: &[usize],
    job: &Job<'_>,
    work: impl Fn(usize) -> Result<T> + Sync,
    mut collect: impl FnMut(usize, T),
) -> Result<()> {
    let done = AtomicUsize::new(0);
    let step = |&row: &usize| {
        let result = work(row);
        job.progress.step("reading images", done.fetch_add(1, Relaxed) + 1, rows.len()).map(|()| result)
    };
    for round in rows.chunks(IMAGES_PER_ROUND * rayon::current_num_threads()) {
        let results = round.par_iter().with_max_len(1).map(step).collect::<crosspose_core::Result<Vec<_>>>()?;
        for (&row, result) in round.iter().zip(results) {
            match result {
                Ok(value) => collect(row, value),
                Err(error) => job.skip(error.at(input.listing.place(row)))?,
            }
        }
    }
    Ok(())
}

fn select_vectors<'a>(
    input: &Input,
    file: &Path,
    vectors: Rows<'a>,
    rows: &[usize],
    job: &Job<'_>,
) -> Result<Batch<'a>> {
    let mut kept = Vec::with_capacity(rows.len());
    for &row in rows {
        match check_values(vectors.slice(row..row + 1)) {
            Err(crosspose_core::Error::BadValue { column, value, .. }) => {
                let problem = format!(
                    "value {} of its vector (row {} of {}, counting from 0) is {value:e}; values must be finite and \
                     within ±{MAX_MAGNITUDE:e}",
                    column + 1,
                    input.first_row.unwrap_or(0) + row,
                    file.display()
                );
                job.skip(input.listing.place(row).invalid(problem).into())?;
            }
            _ => kept.push(row),
        }
    }
    let features = if kept.len() == vectors.len() { vectors.into() } else { vectors.select(&kept).into() };
    Ok(Batch { rows: kept, features, observations: Vec::new(), faceless: Vec::new() })
}

/// The work on one row's image.
struct Extraction<'a> {
    input: &'a Input<'a>,
    extractor: &'a Extractor,
    purpose: Purpose,
    row: usize,
    resolution: Resolution,
}

impl Extraction<'_> {
    fn subjects(&self) -> Result<Vec<(Vec<f32>, Observation)>> {
        let image = self.input.image(self.row)?;
        let bounds = self.input.listing.records()[self.row].crop_in_pixels(image.size());
        let Some(faces) = self.faces(&image, bounds)? else {
            let landmarks = self.landmarks(&image)?;
            return Ok(vec![
                self.describe(Subject { bounds, landmarks: &landmarks, ..Subject::whole(&image) }, bounds)?,
            ]);
        };
        let describe = |face: &Face| self.describe(Subject::of_face(&image, face), bounds.or(Some(face.bounds)));
        // A thread that waited for other threads' faces would start on more images meanwhile.
        if self.input.listing.records().len() == 1 {
            faces.par_iter().map(describe).collect()
        } else {
            faces.iter().map(describe).collect()
        }
    }

    /// None if the features are not those of faces.
    fn faces(&self, image: &Image, bounds: Option<[f64; 4]>) -> Result<Option<Vec<Face>>> {
        use crosspose_features::Error::{NoFace, NoFaceInBox, SeveralFaces};
        let Some(detector) = self.extractor.detector() else { return Ok(None) };
        if self.purpose == Purpose::Identification && bounds.is_none() {
            return Ok(Some(detector.detect(image)?));
        }
        let may_lack = matches!(self.purpose, Purpose::Study | Purpose::Identification);
        match detector.detect_one(image, bounds) {
            Err(NoFace | NoFaceInBox { .. } | SeveralFaces { .. }) if may_lack => Ok(Some(Vec::new())),
            face => Ok(Some(vec![face?])),
        }
    }

    fn landmarks(&self, image: &Image) -> Result<Vec<Point>> {
        if self.extractor.recipe().landmark_count().is_none() {
            return Ok(Vec::new());
        }
        Ok(self.input.landmarks(self.row, || Ok(image.size()))?.unwrap_or_default())
    }

    fn describe(&self, subject: Subject<'_>, bounds: Option<[f64; 4]>) -> Result<(Vec<f32>, Observation)> {
        let features = self.extractor.extract(&subject.at(self.resolution))?;
        check_values(Rows::new(&features, features.len())).map_err(|_| Error::NotFinite)?;
        let is_depth = self.extractor.recipe().parts.iter().any(|part| matches!(part, Part::Depth { .. }));
        let has_quality = self.purpose != Purpose::Features && !is_depth;
        let quality = has_quality.then(|| measure_quality(subject.image, subject.bounds)).transpose()?;
        if self.purpose == Purpose::Enrolment && quality.is_some_and(|quality| quality.is_blank()) {
            return Err(Error::Blank);
        }
        let is_poor = subject.face.is_some_and(|face| !face.is_reliable());
        Ok((features, Observation { bounds, yaw: subject.face.map(Face::yaw), quality, is_poor, is_missing: false }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_of_one_identitys_unnamed_images_are_softened() {
        let record = |row| Record { identity: Some("ada".into()), row: Some(row), ..Record::default() };
        assert!((80..120).contains(&(0..300).map(record).filter(is_softened).count()));
    }
}
