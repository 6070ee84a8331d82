//! Finding the data sets, and the features that users must bring.

use std::cell::OnceCell;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use crosspose::core::Vectors;
use crosspose::dataset::{Listing, ReadOptions, Record, VectorFile, write_manifest, write_npy};
use crosspose::{FeatureChoice, Input, Job, Output};

use super::stand_ins;
use super::trial::features;

pub const COIL20_URL: &str =
    "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-20/coil-20-proc.zip";
const COIL20_MAX_BYTES: u64 = 64 << 20;
const SLOTS: [&str; 5] = ["vgg", "vgg-lr", "alexnet", "kernel-visual", "kernel-depth"];

/// A user's network or vectors for rows of the papers that we have no features for.
#[derive(Debug, Clone)]
pub struct Slot {
    name: String,
    file: PathBuf,
}

impl FromStr for Slot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=') {
            Some((name, file)) if SLOTS.contains(&name) => Ok(Self { name: name.into(), file: file.into() }),
            _ => Err(format!("write SLOT=FILE, where SLOT is one of {}", SLOTS.join(", "))),
        }
    }
}

/// Something that was found, or else what to supply.
pub type Found<T> = std::result::Result<T, String>;

pub struct Sources {
    pub rendered: bool,
    data: Option<PathBuf>,
    out: PathBuf,
    coil20_url: String,
    coil20: OnceCell<Found<PathBuf>>,
    slots: Vec<Slot>,
}

impl Sources {
    pub fn real(data: Option<&Path>, out: &Path, coil20_url: &str, slots: Vec<Slot>) -> Result<Self> {
        for path in data.into_iter().chain(slots.iter().map(|slot| slot.file.as_path())) {
            ensure!(path.exists(), "{}: there is no such file or folder", path.display());
        }
        let data = data.map(std::path::absolute).transpose()?;
        let out = std::path::absolute(out)?;
        Ok(Self { rendered: false, data, out, coil20_url: coil20_url.into(), coil20: OnceCell::new(), slots })
    }

    pub fn rendered(out: &Path) -> Result<Self> {
        stand_ins::render(&out.join("data"))?;
        Ok(Self { rendered: true, ..Self::real(Some(&out.join("data")), out, "", Vec::new())? })
    }

    /// The folder that has one of `names`, whatever its case and punctuation.
    fn folder(&self, names: &[&str]) -> Option<PathBuf> {
        let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
        let matches = |path: &PathBuf| {
            names.iter().any(|name| plain(name) == plain(&path.file_name().unwrap_or_default().to_string_lossy()))
        };
        std::fs::read_dir(self.data.as_ref()?)
            .ok()?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
            .find(matches)
    }

    pub fn multipie(&self) -> Found<PathBuf> {
        self.folder(&["multipie"])
            .ok_or("put Multi-PIE, which needs a licence, and its landmarks in `DIR/multipie`.".into())
    }

    pub fn scface(&self) -> Found<PathBuf> {
        self.folder(&["scface", "scfacedatabase"]).ok_or("put SCface, which needs a licence, in `DIR/scface`.".into())
    }

    pub fn rgbd(&self) -> Found<PathBuf> {
        self.folder(&["rgbd-dataset", "rgbd"]).ok_or("put the cropped RGB-D Object set in `DIR/rgbd-dataset`.".into())
    }

    /// A set that comes with a `manifest.csv`.
    pub fn manifest(&self, name: &str) -> Found<PathBuf> {
        let file = self.folder(&[name]).map(|folder| folder.join("manifest.csv")).filter(|file| file.exists());
        file.ok_or(format!("put the images and a manifest with splits at `DIR/{name}/manifest.csv`."))
    }

    pub fn coil20(&self) -> Found<PathBuf> {
        let find = || self.folder(&["coil20", "coil-20-proc"]).map_or_else(|| self.download_coil20(), Ok);
        let explain = |error| format!("COIL-20 is missing ({error:#}); unpack `coil-20-proc.zip` in `DIR/coil20`.");
        self.coil20.get_or_init(|| find().map_err(explain)).clone()
    }

    fn download_coil20(&self) -> Result<PathBuf> {
        let folder = self.out.join("coil20");
        if !folder.exists() {
            eprintln!("downloading COIL-20 from {}", self.coil20_url);
            let archive = crosspose::features::download(&self.coil20_url, COIL20_MAX_BYTES, &|_, _| {
                std::ops::ControlFlow::Continue(())
            })?;
            std::fs::create_dir_all(&self.out)?;
            // Unpacked under another name, so that half a set is never taken for a whole one.
            let partial = tempfile::tempdir_in(&self.out)?;
            zip::ZipArchive::new(Cursor::new(archive))
                .and_then(|mut zip| zip.extract(partial.path()))
                .context("the download is no whole zip file")?;
            std::fs::rename(partial.keep(), &folder)?;
        }
        Ok(folder)
    }

    /// A set's DINOv2 features as `auto` pools them, at full resolution or a third of it. They are computed once, and
    /// kept in the output folder.
    pub fn dinov2(&self, name: &str, images: &Input, low: bool) -> Result<Vectors> {
        let file = self.out.join(format!("{name}-dinov2{}.npy", if low { "-low" } else { "" }));
        if !file.exists() {
            eprintln!("computing {}", file.display());
            let vectors = features("dinov2").extract(images, low.then_some(3.0), &Job::default())?;
            save(&vectors, &file)?;
        }
        let VectorFile { values, width } =
            VectorFile::read(&file, images.listing.records().len(), &ReadOptions::default())?;
        Ok(Vectors::new(values, width))
    }

    /// `records` with the features of a slot. Their manifest is written out, so that users can make vectors for it.
    /// On rendered data, vectors of the `stand_in` features take the slot.
    pub fn fill(
        &self,
        slot: &str,
        records: &[Record],
        stand_in: &str,
    ) -> Result<Found<(Input<'static>, FeatureChoice)>> {
        let listing = Listing::from_records(Path::new(""), records.to_vec());
        let manifest = self.out.join(format!("{slot}.csv"));
        std::fs::create_dir_all(&self.out)?;
        write_manifest(records, std::fs::File::create(&manifest)?)?;
        let mut file = self.slots.iter().find(|given| given.name == slot).map(|given| given.file.clone());
        if self.rendered {
            let vectors = features(stand_in).extract(&Input::images(listing.clone()), None, &Job::default())?;
            save(&vectors, file.insert(manifest.with_extension("npy")))?;
        }
        Ok(match file {
            None => Err(format!(
                "give `--use {slot}=FILE`: an ONNX network, or a vector for each row of `{slot}.csv` in the output folder."
            )),
            Some(file) if crosspose::dataset::extension(&file) == "onnx" => {
                Ok((Input::images(listing), features(&format!("onnx:{}", file.display()))))
            }
            Some(file) => {
                Ok((Input::with_vector_file(listing, &file, &ReadOptions::default())?, FeatureChoice::default()))
            }
        })
    }
}

fn save(vectors: &Vectors, file: &Path) -> Result<()> {
    std::fs::create_dir_all(file.with_file_name(""))?;
    Ok(Output::new(file, &[])?.write(|out| write_npy(vectors.rows().values(), vectors.width(), out))?)
}
