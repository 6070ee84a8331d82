//! Small galleries, and ways to look into them.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crosspose_gallery::*;
use crosspose_search::{Euclidean, Rows};
use tempfile::TempDir;

/// Wide enough that a few dozen samples fill a file's block.
pub const WIDTH: usize = 500;

/// Each identity with its number of samples.
pub type Census = BTreeMap<String, usize>;

/// Cancels an erasure as soon as it has to wait.
pub const IMPATIENT: Progress<'static> =
    &|step| if step == Step::WaitingForReaders { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };

pub fn schema(width: usize) -> Schema {
    Schema { model: format!("a model of {width}").into(), fingerprint: width as u64, width, euclidean: true }
}

pub fn create(location: impl AsRef<Path>) -> Gallery {
    Gallery::create(location.as_ref(), &schema(WIDTH), b"decision", &[]).unwrap()
}

pub fn open(location: impl AsRef<Path>) -> Gallery {
    Gallery::open(location.as_ref()).unwrap()
}

/// An empty gallery, in the file `g` of a new folder.
pub fn new_file() -> (TempDir, PathBuf, Gallery) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("g");
    let gallery = create(&file);
    (folder, file, gallery)
}

/// Samples whose source, features and template all spell out the identity's name.
pub fn samples(name: &str, count: usize, width: usize) -> Vec<Sample<'static>> {
    let mark = mark_of(name);
    let sample = |number: usize| {
        let mut template: Vec<f32> = mark.iter().copied().cycle().take(width).collect();
        template[0] = number as f32;
        Sample {
            identity: name.to_owned().into(),
            source: format!("{name}/{}.png", "x".repeat(number * 37 % 200)).into(),
            features: mark.repeat(1 + number * 53 % 300).into(),
            template: template.into(),
            ..Sample::default()
        }
    };
    (0..count).map(sample).collect()
}

/// Two values that only this identity's samples hold.
pub fn mark_of(name: &str) -> [f32; 2] {
    let hash = xxhash_rust::xxh3::xxh3_64(name.as_bytes());
    [hash as u16, (hash >> 16) as u16].map(|part| f32::from(part) / 977.0)
}

pub fn add(gallery: &Gallery, name: &str, count: usize) -> Result<Added> {
    let mut writer = gallery.write(SILENT)?;
    let added = writer.add(&samples(name, count, writer.schema().width))?;
    writer.commit()?;
    Ok(added)
}

pub fn remove_impatiently(gallery: &Gallery, name: &str) -> Result<()> {
    let mut writer = gallery.write(IMPATIENT)?;
    writer.remove_identities(&[name])?;
    writer.commit()
}

/// What a search finds: every identity that it can, with the samples that each has.
pub fn search_all(snapshot: &Snapshot<'_>) -> Result<Census> {
    let probe = vec![0.0; snapshot.schema().width];
    let found = snapshot.search(&Query::new(&Euclidean, Rows::new(&probe, probe.len()), 1000))?.remove(0);
    let names: Vec<&str> = found.iter().map(|(name, _)| name.as_str()).collect();
    let counts = snapshot.samples_of(&names)?.into_iter().map(|samples| samples.len());
    Ok(names.iter().map(|&name| name.into()).zip(counts).collect())
}

/// What a gallery holds, once all of it has been checked.
pub fn census(gallery: &Gallery) -> Census {
    let snapshot = gallery.snapshot().unwrap();
    snapshot.check().unwrap();
    let listed: Census = snapshot.identities().unwrap().into_iter().collect();
    assert_eq!(search_all(&snapshot).unwrap(), listed);
    listed
}

pub fn census_of(identities: &[(&str, usize)]) -> Census {
    identities.iter().map(|&(name, count)| (name.into(), count)).collect()
}

pub fn all_samples(snapshot: &Snapshot<'_>) -> Result<Vec<Sample<'static>>> {
    let mut samples = Vec::new();
    snapshot.for_each(|sample| {
        samples.push(sample.clone().into_owned());
        Result::Ok(())
    })?;
    Ok(samples)
}

pub fn files_in(folder: &TempDir) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn position_of(needle: &[u8], bytes: &[u8]) -> Option<usize> {
    bytes.windows(needle.len()).position(|window| window == needle)
}

/// Whether a file's bytes hold an identity's name, or any of its templates or features.
pub fn has_trace_of(name: &str, file: &Path) -> bool {
    let bytes = std::fs::read(file).unwrap();
    let values = mark_of(name).map(f32::to_le_bytes);
    position_of(name.as_bytes(), &bytes).is_some() || position_of(values.as_flattened(), &bytes).is_some()
}

/// Asserts that a result is an error whose problem matches a pattern.
macro_rules! assert_problem {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result.map(drop).map_err(|error| error.problem) {
            Err($pattern) $(if $guard)? => {}
            other => panic!("expected {}, but got {other:?}", stringify!($pattern)),
        }
    };
}
pub(crate) use assert_problem;
