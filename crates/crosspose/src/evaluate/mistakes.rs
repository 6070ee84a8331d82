//! The probes that a method got most wrong, with thumbnails.

use std::io::Cursor;

use crosspose_eval::{Assessment, Mistake, Protocol, Thumbnail};
use crosspose_features::Filter;
use rayon::prelude::*;

use crate::input::Input;

const THUMBNAIL_SIDE: usize = 112;

/// The `count` probes whose own identity ranked lowest.
pub(super) fn worst(input: &Input, protocol: &Protocol, trial: &Assessment, count: usize) -> Vec<Mistake> {
    let outcomes = protocol.probes.iter().zip(&trial.outcomes);
    let mut wrong: Vec<_> = outcomes
        .filter_map(|(&probe, o)| Some((probe, o.mate.filter(|mate| mate.rank > 1)?, o.nearest_impostor?.0)))
        .collect();
    wrong.sort_by_key(|(_, mate, _)| std::cmp::Reverse(mate.rank));
    wrong.truncate(count);
    let show = |row: usize| Thumbnail {
        identity: input.listing.records()[row].identity.clone().unwrap_or_default(),
        name: input.listing.name(row),
        png: thumbnail(input, row),
    };
    let describe = |(probe, mate, rival): (usize, crosspose_eval::Mate, usize)| Mistake {
        probe: show(probe),
        chosen: show(protocol.gallery[rival]),
        mate: show(protocol.gallery[mate.row]),
        rank: mate.rank,
    };
    wrong.into_par_iter().map(describe).collect()
}

/// None if there is no image to show, as is usual beside ready vectors.
fn thumbnail(input: &Input, row: usize) -> Option<Vec<u8>> {
    let image = input.image(row).ok()?;
    let crop =
        input.listing.records()[row].crop_in_pixels(image.size()).map(|bounds| image.crop(bounds)).transpose().ok()?;
    let mut png = Cursor::new(Vec::new());
    crop.as_ref()
        .unwrap_or(&image)
        .resized([THUMBNAIL_SIDE; 2], Filter::Bicubic)
        .to_rgb8()
        .write_to(&mut png, image::ImageFormat::Png)
        .ok()?;
    Some(png.into_inner())
}
