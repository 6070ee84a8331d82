//! Paths, images or vectors with their labels, as the pipeline's input.

use std::path::{Path, PathBuf};

use crosspose::core::Rows;
use crosspose::dataset::{Listing, Pose, Record};
use crosspose::features::Picture;
use crosspose::{Input, Result};
use crosspose_cli::options::Source;
use image::{DynamicImage, ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};
use numpy::ndarray::ArrayView3;
use numpy::{PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::arrays::rows;
use crate::error::invalid;

/// `crosspose._samples.Samples`.
#[derive(FromPyObject)]
pub struct Samples<'py> {
    paths: Vec<PathBuf>,
    images: Vec<Image<'py>>,
    vectors: Option<PyReadonlyArray2<'py, f32>>,
    identity: Option<Labels<String>>,
    pose: Option<Labels<Option<Viewpoint>>>,
    split: Option<Labels<String>>,
}

/// Height, width, and one to four channels.
#[derive(FromPyObject)]
enum Image<'py> {
    Bytes(PyReadonlyArray3<'py, u8>),
    Deep(PyReadonlyArray3<'py, u16>),
}

#[derive(FromPyObject)]
enum Labels<T> {
    Each(Vec<T>),
    All(T),
}

#[derive(FromPyObject)]
enum Viewpoint {
    Degrees(f64),
    Written(String),
}

/// The same, fit to use without the GIL.
pub struct View<'a> {
    paths: &'a [PathBuf],
    images: Vec<Pixels<'a>>,
    vectors: Option<Rows<'a>>,
    identity: Option<&'a Labels<String>>,
    pose: Option<&'a Labels<Option<Viewpoint>>>,
    split: Option<&'a Labels<String>>,
}

enum Pixels<'a> {
    Bytes(ArrayView3<'a, u8>),
    Deep(ArrayView3<'a, u16>),
}

impl Samples<'_> {
    pub fn view(&self) -> Result<View<'_>> {
        let images = self.images.iter().map(|image| match image {
            Image::Bytes(array) => Pixels::Bytes(array.as_array()),
            Image::Deep(array) => Pixels::Deep(array.as_array()),
        });
        Ok(View {
            paths: &self.paths,
            images: images.collect(),
            vectors: self.vectors.as_ref().map(rows).transpose()?,
            identity: self.identity.as_ref(),
            pose: self.pose.as_ref(),
            split: self.split.as_ref(),
        })
    }
}

impl View<'_> {
    pub fn input<'a>(&'a self, source: &Source, picture: &'a (dyn Fn(usize) -> Picture + Sync)) -> Result<Input<'a>> {
        let mut listing = if self.paths.is_empty() {
            let count = self.vectors.map_or(self.images.len(), Rows::len) as u64;
            let records = (0..count).map(|row| Record { row: Some(row), ..Record::default() });
            Listing::from_records(Path::new("the samples"), records.collect())
        } else {
            Listing::open(self.paths)?
        };
        label(&mut listing, "identities", self.identity, |record, name| {
            record.identity = Some(name.clone());
            Ok(())
        })?;
        label(&mut listing, "poses", self.pose, |record, pose| {
            record.pose = match pose {
                Some(Viewpoint::Degrees(degrees)) if degrees.is_infinite() => {
                    return Err("the pose is not finite".into());
                }
                Some(Viewpoint::Degrees(degrees)) if !degrees.is_nan() => Some(Pose::Degrees(*degrees)),
                Some(Viewpoint::Written(text)) if !text.trim().is_empty() => Some(Pose::parse(text)),
                _ => None,
            };
            Ok(())
        })?;
        label(&mut listing, "splits", self.split, |record, split| {
            split.parse().map(|split| record.split = Some(split))
        })?;
        match self.vectors {
            Some(vectors) => Input::with_vectors(listing, vectors),
            None if self.paths.is_empty() => Ok(Input::with_pictures(listing, picture)),
            None => source.input(listing),
        }
    }

    pub fn picture(&self, row: usize) -> Picture {
        Picture::from(match &self.images[row] {
            Pixels::Bytes(pixels) => match pixels.dim().2 {
                1 => image::<Luma<u8>>(pixels),
                2 => image::<LumaA<u8>>(pixels),
                3 => image::<Rgb<u8>>(pixels),
                _ => image::<Rgba<u8>>(pixels),
            },
            Pixels::Deep(pixels) => match pixels.dim().2 {
                1 => image::<Luma<u16>>(pixels),
                2 => image::<LumaA<u16>>(pixels),
                3 => image::<Rgb<u16>>(pixels),
                _ => image::<Rgba<u16>>(pixels),
            },
        })
    }
}

fn image<P: Pixel>(pixels: &ArrayView3<'_, P::Subpixel>) -> DynamicImage
where
    DynamicImage: From<ImageBuffer<P, Vec<P::Subpixel>>>,
{
    let ((height, width, _), values) =
        (pixels.dim(), pixels.as_standard_layout().into_owned().into_raw_vec_and_offset().0);
    ImageBuffer::<P, _>::from_raw(width as u32, height as u32, values).expect("the package checks the shape").into()
}

fn label<T>(
    listing: &mut Listing,
    what: &'static str,
    labels: Option<&Labels<T>>,
    set: impl Fn(&mut Record, &T) -> std::result::Result<(), String>,
) -> Result<()> {
    let rows = listing.records().len();
    let of_row = |row: usize| match labels? {
        Labels::Each(each) => each.get(row),
        Labels::All(all) => Some(all),
    };
    if let Some(Labels::Each(each)) = labels
        && each.len() != rows
    {
        return Err(crosspose::core::Error::LabelCount { what, rows, labels: each.len() }.into());
    }
    for (row, label) in (0..rows).map_while(of_row).enumerate() {
        set(&mut listing.records_mut()[row], label).map_err(|problem| invalid(listing.place(row).invalid(problem)))?;
    }
    Ok(())
}
