//! Paths, images or vectors with their labels, as the pipeline's input.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crosspose::core::Rows;
use crosspose::dataset::{Listing, Pose, Record, canonical_name};
use crosspose::{Image, ImageSource, Input, ReadOptions, Result, unlabelled};
use image::{DynamicImage, ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};
use numpy::ndarray::ArrayView3;
use numpy::{PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::rows;

/// `crosspose._samples.Samples`.
#[derive(FromPyObject)]
pub struct Samples<'py> {
    paths: Vec<PathBuf>,
    images: Vec<GivenImage<'py>>,
    vectors: Option<PyReadonlyArray2<'py, f32>>,
    identity: Option<Labels<String>>,
    pose: Option<Labels<Option<Viewpoint>>>,
    split: Option<Labels<String>>,
}

/// An array of height, width and one to four channels, or the content of an image file.
#[derive(FromPyObject)]
enum GivenImage<'py> {
    Encoded(PyBackedBytes),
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

/// Samples in a form that can be used without the GIL.
pub struct View<'a> {
    paths: &'a [PathBuf],
    images: Vec<Pixels<'a>>,
    vectors: Option<Rows<'a>>,
    identity: Option<&'a Labels<String>>,
    pose: Option<&'a Labels<Option<Viewpoint>>>,
    split: Option<&'a Labels<String>>,
}

enum Pixels<'a> {
    Encoded(&'a [u8]),
    Bytes(ArrayView3<'a, u8>),
    Deep(ArrayView3<'a, u16>),
}

impl Samples<'_> {
    pub fn view(&self) -> crate::error::Result<View<'_>> {
        let images = self.images.iter().map(|image| match image {
            GivenImage::Encoded(bytes) => Pixels::Encoded(bytes),
            GivenImage::Bytes(array) => Pixels::Bytes(array.as_array()),
            GivenImage::Deep(array) => Pixels::Deep(array.as_array()),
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
    pub fn input(&self, vectors: Option<&Path>, reading: &ReadOptions) -> Result<Input<'_>> {
        let mut input = match (self.vectors, self.paths) {
            (Some(vectors), []) => Input::with_vectors(unlabelled(vectors.len()), vectors)?,
            (None, []) => Input::with_images(unlabelled(self.images.len()), self),
            (Some(vectors), paths) => Input::with_vectors(Input::open(paths, None, reading)?.listing, vectors)?,
            (None, paths) => Input::open(paths, vectors, reading)?,
        };
        let listing = &mut input.listing;
        label(listing, "identities", self.identity, |record, name| {
            record.identity = Some(canonical_name(name).into());
            Ok(())
        })?;
        label(listing, "poses", self.pose, |record, pose| {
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
        label(listing, "splits", self.split, |record, split| split.parse().map(|split| record.split = Some(split)))?;
        Ok(input)
    }
}

impl ImageSource for View<'_> {
    fn image(&self, row: usize) -> Result<Cow<'_, Image>> {
        let pixels = match &self.images[row] {
            Pixels::Encoded(bytes) => return Ok(Cow::Owned(Image::from_bytes(bytes)?)),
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
        };
        Ok(Cow::Owned(pixels.into()))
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
        set(&mut listing.records_mut()[row], label).map_err(|problem| listing.place(row).invalid(problem))?;
    }
    Ok(())
}
