//! Folders of images: `DIR/<identity>/<pose>/*`, where the pose is optional and a split may come before the identity.

mod walk;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use walkdir::WalkDir;

pub(crate) use self::walk::find_files;
use self::walk::{find_files_outside, is_passed_over};
use crate::error::{Error, Result};
use crate::media::Media;
use crate::names::canonical_name;
use crate::options::ReadOptions;
use crate::pose::Pose;
use crate::record::{Record, Split};

/// Market-1501's hand-drawn boxes and ground truth, which are no part of its protocol.
const MARKET_EXTRAS: [&str; 2] = ["gt_bbox", "gt_query"];

/// An image, and the names of the folders on the way to it that are not yet read as labels.
struct Found {
    record: Record,
    folders: Vec<String>,
}

pub(crate) fn read_folder(root: &Path, options: &ReadOptions) -> Result<Vec<Record>> {
    let mut ignored = options.ignore_folders.clone();
    if root.join("bounding_box_train").is_dir() {
        ignored.extend(MARKET_EXTRAS.map(String::from));
    }
    let files = find_files_outside(root, &ignored, |file| Media::of(file) == Media::Image)?;
    if files.is_empty() {
        return Err(Error::invalid(root, why_no_images(root)));
    }
    let mut images = files.into_iter().map(|file| Found::new(root, file)).collect::<Result<Vec<_>>>()?;
    let is_split = take_splits(&mut images);
    if options.path_pattern.is_none() && !take_reidentification_names(&mut images, is_split) {
        require_images_in_each_folder(root, &images, is_split, &ignored)?;
        refuse_doubtful_identities(root, &images)?;
        take_identities(&mut images);
        take_splits(&mut images);
        take_poses(&mut images);
    }
    Ok(images.into_iter().map(|image| image.record).collect())
}

impl Found {
    fn new(root: &Path, file: PathBuf) -> Result<Self> {
        let inside = file.parent().and_then(|parent| parent.strip_prefix(root).ok()).unwrap_or(Path::new(""));
        let names = inside.iter().take(3).map(|name| Some(canonical_name(name.to_str()?).into_owned()));
        let folders = names.collect::<Option<_>>();
        let folders = folders.ok_or_else(|| Error::invalid(&file, "a folder's name is not UTF-8; rename it"))?;
        Ok(Self { record: Record { path: Some(file), ..Record::default() }, folders })
    }

    fn path(&self) -> &Path {
        self.record.path.as_deref().unwrap_or(Path::new(""))
    }

    fn take_folder(&mut self) -> Option<String> {
        (!self.folders.is_empty()).then(|| self.folders.remove(0))
    }
}

/// The distinct names of the folders that are `depth` below the next.
fn folder_names(images: &[Found], depth: usize) -> BTreeSet<&str> {
    images.iter().filter_map(|image| image.folders.get(depth)).map(String::as_str).collect()
}

/// The split that a folder's name stands for, as in `train`, `bounding_box_train` or `test_images`.
fn split_of_folder(name: &str) -> Option<Split> {
    let name = name.to_lowercase();
    let affixes = ["bounding_box", "images", "image", "set", "data"];
    let bare = affixes.iter().find_map(|affix| name.strip_prefix(affix).or(name.strip_suffix(affix)));
    Split::from_name(&name).or_else(|| Split::from_name(bare?.trim_matches(['_', '-'])))
}

/// Reads the next folders as splits if all are named so, and returns whether they were.
fn take_splits(images: &mut [Found]) -> bool {
    let is_in_split = |image: &Found| image.folders.first().is_some_and(|name| split_of_folder(name).is_some());
    // One folder of images that is called "test" is an identity.
    let is_alone = folder_names(images, 0).len() == 1 && folder_names(images, 1).is_empty();
    if is_alone || !images.iter().all(is_in_split) {
        return false;
    }
    for image in images {
        image.record.split = image.take_folder().and_then(|name| split_of_folder(&name));
    }
    true
}

/// Reads identities and cameras from names such as Market-1501's `0001_c1s1_000151_01.jpg`, if every image has one and
/// lies in no identity's folder. Returns whether that is so.
fn take_reidentification_names(images: &mut Vec<Found>, is_split: bool) -> bool {
    let pattern = Regex::new(r"^(-1|\d+)_c(\d+)[s_]").expect("the pattern is valid");
    let parse = |image: &Found| {
        let found = pattern.captures(image.path().file_name()?.to_str()?).filter(|_| image.folders.is_empty())?;
        Some((found[1].to_owned(), Box::from(&found[2])))
    };
    let Some(labels) = images.iter().map(parse).collect::<Option<Vec<_>>>() else { return false };
    for (image, (identity, camera)) in images.iter_mut().zip(labels) {
        image.record.identity = Some(identity);
        image.record.camera = Some(camera);
    }
    // Market-1501's protocol leaves out the failed detections, which it calls -1.
    images.retain(|image| !is_split || image.record.identity.as_deref() != Some("-1"));
    true
}

/// Fails on an identity's folder that gives no image, since that identity would vanish.
fn require_images_in_each_folder(root: &Path, images: &[Found], is_split: bool, ignored: &[String]) -> Result<()> {
    // Among loose images, a folder is no identity.
    if folder_names(images, 0).is_empty() {
        return Ok(());
    }
    let with_images: HashSet<&Path> = images.iter().flat_map(|image| image.path().ancestors().skip(1)).collect();
    let depth = 1 + usize::from(is_split);
    let entries = WalkDir::new(root).max_depth(depth).follow_links(true).sort_by_file_name().into_iter();
    let mut visible = entries
        .filter_entry(|entry| entry.depth() == 0 || !is_passed_over(&entry.file_name().to_string_lossy(), ignored))
        .flatten();
    match visible
        .find(|entry| entry.depth() == depth && entry.file_type().is_dir() && !with_images.contains(entry.path()))
    {
        Some(folder) => {
            let problem = format!("{}; remove it, or pass over it with `ignore_folders`", why_no_images(folder.path()));
            Err(Error::ambiguous(folder.path(), "ignore_folders", problem))
        }
        None => Ok(()),
    }
}

fn why_no_images(folder: &Path) -> &'static str {
    if find_files(folder, |file| Media::of(file) == Media::Video).is_ok_and(|videos| !videos.is_empty()) {
        "this folder holds videos and no images, and a video's frames must be saved as images"
    } else {
        "there are no images in this folder"
    }
}

/// Fails where the next folders are more likely splits, or a wrapper around the identities, than identities.
fn refuse_doubtful_identities(root: &Path, images: &[Found]) -> Result<()> {
    let (names, below) = (folder_names(images, 0), folder_names(images, 1));
    let splits: Vec<&str> = names.iter().copied().filter(|name| split_of_folder(name).is_some()).collect();
    let could_be_identity = |name: &str| match Pose::parse(name) {
        _ if is_date(name) || split_of_folder(name).is_some() => false,
        Pose::Degrees(_) => name.len() > 2 && name.starts_with('0'),
        Pose::Named(_) => !Pose::is_direction(name),
    };
    let is_nested = |name: &&str| images.iter().any(|image| image.folders.len() > 1 && image.folders[0] == *name);
    let has_splits =
        splits.len() > 1 || splits.iter().any(|name| split_of_folder(name) == Some(Split::Train) && is_nested(name));
    let is_wrapper = names.len() == 1 && below.len() > 1 && below.iter().any(|name| could_be_identity(name));
    let training = splits.iter().find(|name| split_of_folder(name) == Some(Split::Train));
    let (name, kind) = match (training.or(splits.first()), names.first()) {
        (Some(split), _) if has_splits => (split, "a split, but not everything beside it does"),
        (_, Some(only)) if is_wrapper => (only, "a folder of identities, and not like an identity"),
        _ => return Ok(()),
    };
    let problem = format!(
        "\"{name}\" looks like {kind}; give {} itself, or say where the identities are with `path_pattern`, as in \
         {{identity}}/*",
        root.join(name).display()
    );
    Err(Error::ambiguous(root, "path_pattern", problem))
}

fn take_identities(images: &mut [Found]) {
    for image in images {
        image.record.identity = image.take_folder();
    }
}

/// Reads the next folders as poses, except dates. If one number is too large for an angle, no number is an angle.
fn take_poses(images: &mut [Found]) {
    let is_too_large = |name: &&str| matches!(Pose::parse(name), Pose::Degrees(degrees) if degrees.abs() > 360.0);
    let numbers_are_angles = !folder_names(images, 0).iter().any(is_too_large);
    for image in images {
        let pose = image.take_folder().filter(|name| !is_date(name)).map(|name| Pose::parse(&name));
        image.record.pose = pose.filter(|pose| numbers_are_angles || matches!(pose, Pose::Named(_)));
    }
}

/// Whether a name holds a year of this century or the last, as `2021`, `05.2021` and `20210501 party` do.
fn is_date(name: &str) -> bool {
    let mut numbers = name.split(|character: char| !character.is_ascii_digit());
    numbers.any(|digits| digits.len() >= 4 && (digits.starts_with("19") || digits.starts_with("20")))
}
