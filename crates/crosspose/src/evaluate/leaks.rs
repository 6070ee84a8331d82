//! Probes that were also trained on or enrolled.

use std::collections::HashMap;
use std::path::PathBuf;

use crosspose_dataset::{Listing, read_landmarks};
use crosspose_eval::Protocol;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::labels::Labels;
use crate::error::Result;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Image {
    /// A file's checksum.
    Content(u128),
    /// For a file that is the only one of its size, or is not there.
    Path(PathBuf),
}

/// An image with the bits of a box and of landmarks in it.
type ImagePart = (Image, Option<[u64; 4]>, Option<Vec<u64>>);

/// The part of an image that each of the `used` samples shows, which is equal for copies under any name.
/// With `by_landmarks`, those tell the parts of an image apart, as boxes do.
pub(super) fn images(listing: &Listing, used: &[usize], by_landmarks: bool) -> HashMap<usize, ImagePart> {
    let sizes: Vec<Option<u64>> =
        used.par_iter().map(|&row| Some(listing.image_path(row)?.metadata().ok()?.len())).collect();
    let mut alike: HashMap<u64, usize> = HashMap::new();
    sizes.iter().flatten().for_each(|&size| *alike.entry(size).or_default() += 1);
    let recognise = |(&row, size): (&usize, &Option<u64>)| {
        let path = listing.image_path(row)?;
        let content = size.filter(|size| alike[size] > 1).and_then(|_| std::fs::read(&path).ok());
        let crop = listing.records()[row].crop().map(|crop| crop.map(f64::to_bits));
        let points = listing.landmarks_path(row).filter(|_| by_landmarks).and_then(|file| read_landmarks(&file).ok());
        let landmarks = points.map(|points| points.concat().into_iter().map(f64::to_bits).collect::<Vec<_>>());
        Some((row, (content.map_or(Image::Path(path), |bytes| Image::Content(xxh3_128(&bytes))), crop, landmarks)))
    };
    used.par_iter().zip(&sizes).filter_map(recognise).collect()
}

/// Fails if a probe shows the same part of the same image as a training sample, or as a gallery sample that the camera
/// rule does not leave out for it.
pub(super) fn check(
    listing: &Listing,
    labels: &Labels,
    protocols: &[Protocol],
    used: &[usize],
    by_landmarks: bool,
) -> Result<()> {
    let samples = images(listing, used, by_landmarks);
    for Protocol { train, gallery, probes } in protocols {
        let roles = gallery.iter().map(|row| (row, "gallery")).chain(train.iter().map(|row| (row, "training")));
        let seen: HashMap<_, _> = roles.filter_map(|(row, role)| Some((samples.get(row)?, (*row, role)))).collect();
        let mut copies = probes.iter().filter_map(|row| Some((*row, *seen.get(samples.get(row)?)?)));
        if let Some((probe, (other, role))) =
            copies.find(|&(probe, (other, role))| role == "training" || !labels.is_left_out(probe, other))
        {
            let (name, place) = (listing.name(probe), listing.place(other));
            let problem = format!(
                "the probe {name} is also a {role} image ({place}); that leak would flatter the results, so remove one"
            );
            return Err(listing.place(probe).invalid(problem).into());
        }
    }
    Ok(())
}
