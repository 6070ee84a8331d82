use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use crosspose::Output;
use crosspose::dataset::layouts::{coil20, multipie, rgbd, scface};
use crosspose::dataset::{Error, Listing, ReadOptions, Record, write_manifest};

use crate::console::counted;

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    /// DIR/<identity>/* or DIR/<identity>/<pose>/*
    Folders,
    /// COIL-20
    Coil20,
    /// Multi-PIE's neutral images, with their landmarks
    Multipie,
    /// SCface's mugshots and visible-light cameras, with boxes from their landmarks
    Scface,
    /// RGB-D Object's colour images
    Rgbd,
    /// RGB-D Object's depth maps
    RgbdDepth,
}

#[derive(Args)]
pub struct Manifest {
    /// How the files are laid out
    #[arg(ignore_case = true)]
    layout: Layout,
    /// The folder that holds them
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The manifest to write, which must not exist yet
    #[arg(short, long, value_name = "FILE.csv")]
    output: PathBuf,
    /// For folders: take labels from the ends of the images' paths, as in {identity}_#
    #[arg(long, value_name = "PATTERN")]
    path_pattern: Option<String>,
    /// For folders: the names of folders to pass over
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore_folders: Vec<String>,
}

impl Manifest {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        // A manifest that exists may have been edited since.
        let output = Output::new(&self.output, &[])?.if_absent()?;
        let root = &self.folder.canonicalize().map_err(Error::io(&self.folder))?;
        let options = ReadOptions {
            path_pattern: self.path_pattern,
            ignore_folders: self.ignore_folders,
            ..ReadOptions::default()
        };
        let frames =
            |channel| rgbd::read(root, channel).map(|shots| shots.into_iter().map(|shot| shot.record).collect());
        let mut records: Vec<Record> = match self.layout {
            Layout::Folders => Listing::open_with(&[root], &options)?.records().to_vec(),
            Layout::Coil20 => coil20::read(root)?.into_iter().map(|shot| shot.record).collect(),
            Layout::Multipie => multipie::read(root)?.into_iter().map(|shot| shot.record).collect(),
            Layout::Scface => scface::read(root)?.into_iter().map(|shot| shot.record).collect(),
            Layout::Rgbd => frames(rgbd::Channel::Colour)?,
            Layout::RgbdDepth => frames(rgbd::Channel::Depth)?,
        };
        for Record { path, region, .. } in &mut records {
            for path in path.iter_mut().chain(region.iter_mut().flat_map(|region| &mut region.landmarks)) {
                *path = output.relative(path);
            }
        }
        output.write(|file| write_manifest(&records, file))?;
        Ok(writeln!(out, "wrote {} to {}", counted(records.len(), "row", "rows"), self.output.display())?)
    }
}
