use std::io::Cursor;

use crosspose_features::{Filter, Image, RecipeOptions, Subject};
use image::{DynamicImage, GrayImage, ImageBuffer, ImageFormat, Luma, LumaA, Rgba, RgbaImage};

use crate::{answers, extract, farthest, features, fixture, numbers, scene};

fn open(bytes: impl AsRef<[u8]>) -> Result<Image, String> {
    Image::from_bytes(bytes.as_ref()).map_err(|error| error.to_string())
}

fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[test]
fn pixels_match_pillow() {
    let expected: Vec<f32> = numbers(&answers("scene.json")["pixels"]).iter().map(|value| value / 255.0).collect();
    assert!(farthest(&features("pixels", &scene()), &expected) < 1.5 / 255.0);
}

#[test]
fn all_exif_orientations_come_out_upright_and_boxes_use_that_frame() {
    let corner = |orientation: u8| {
        let image = Image::open(fixture(&format!("exif-{orientation}.jpg"))).unwrap();
        assert_eq!(image.size(), [24, 16]);
        extract(
            "color",
            &RecipeOptions::default(),
            &Subject { bounds: Some([14.0, 0.0, 10.0, 8.0]), ..Subject::whole(&image) },
        )
        .unwrap()
    };
    (2..=8).for_each(|orientation| {
        assert!(farthest(&corner(orientation), &corner(1)) < 0.06, "orientation {orientation}")
    });
}

#[test]
fn every_format_and_colour_type_gives_the_same_features() {
    let (expected, rgb) = (features("color", &scene()), DynamicImage::from(scene().to_rgb8()));
    for format in [ImageFormat::Bmp, ImageFormat::WebP, ImageFormat::Tiff, ImageFormat::Pnm] {
        assert_eq!(features("color", &open(encode(rgb.clone(), format)).unwrap()), expected, "{format:?}");
    }
    assert_eq!(features("color", &open(encode(rgb.to_rgba8(), ImageFormat::Png)).unwrap()), expected);
    assert!(farthest(&features("color", &open(encode(rgb.to_rgb16(), ImageFormat::Png)).unwrap()), &expected) < 0.005);
    for (name, tolerance) in [("cmyk.jpg", 0.03), ("progressive.jpg", 0.03), ("lossy.webp", 0.1)] {
        let apart = farthest(&features("color", &Image::open(fixture(name)).unwrap()), &expected);
        assert!(apart < tolerance, "{name}: {apart}");
    }
    assert_eq!(Image::open(fixture("palette.png")).unwrap(), Image::open(fixture("palette-expanded.png")).unwrap());
    let grey = scene().grey().into_owned();
    assert_eq!(features("color", &grey), features("pixels", &grey).repeat(3));
}

/// The largest difference between two fixtures' pixels, in levels of 8 bits.
fn levels_apart(name: &str, other: &str) -> u8 {
    let [image, other] = [name, other].map(|name| Image::open(fixture(name)).unwrap().to_rgb8());
    assert_eq!(image.dimensions(), other.dimensions(), "{name}");
    image.iter().zip(other.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

#[test]
fn unusual_formats_and_sample_types_give_the_same_pixels() {
    let same = |name: &str, expected: &str| {
        assert_eq!(Image::open(fixture(name)).unwrap(), Image::open(fixture(expected)).unwrap(), "{name}")
    };
    for name in ["small.jp2", "small.tga", "small-big.tif", "small-float-255.tif", "small-float-planar.tif"] {
        same(name, "small.png");
    }
    for name in ["small-grey-alpha.tif", "small-grey-float.tif", "small-grey-int32.tif"] {
        same(name, "small-grey.png");
    }
    same("palette.tif", "palette.png");
    for name in ["small-rgb-jpeg.tif", "small-ycbcr-jpeg.tif"] {
        assert!(levels_apart(name, "small.png") <= 12, "{name}");
    }
    assert!(Image::open(fixture("negative.tif")).unwrap_err().to_string().contains("its values run from -0."));
}

#[test]
fn heic_and_avif_are_read_upright() {
    for name in ["small.heic", "small-10-bit.heic", "small.avif"] {
        assert!(levels_apart(name, "small.png") <= 12, "{name}");
        let whole = std::fs::read(fixture(name)).unwrap();
        assert!(open(&whole[..whole.len() / 2]).is_err(), "{name}");
    }
}

#[test]
fn a_jpeg_needs_all_its_pixels_and_no_end_marker() {
    for name in ["cmyk.jpg", "cmyk-subsampled.jpg", "progressive.jpg", "exif-6.jpg"] {
        let whole = std::fs::read(fixture(name)).unwrap();
        assert_eq!(open(&whole[..whole.len() - 2]), open(&whole), "{name}");
        assert_eq!(open([&whole[..], b"\0\0\0\x18ftypmp42"].concat()), open(&whole), "{name}");
        for percent in [70, 80, 95] {
            let cut = [&whole[..whole.len() * percent / 100], &[0xff, 0xd9]].concat();
            assert!(open(cut).is_err(), "{name} cut at {percent}%");
        }
    }
}

#[test]
fn subsampled_inks_are_read_and_no_subsampling_panics() {
    let subsampled = Image::open(fixture("cmyk-subsampled.jpg")).unwrap();
    assert!(farthest(&features("color", &subsampled), &features("color", &scene())) < 0.1);
    let whole = std::fs::read(fixture("cmyk.jpg")).unwrap();
    let frame = whole.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    for ink in 0..4 {
        for sampling in [0x12, 0x21, 0x22, 0x13, 0x31, 0x41] {
            let mut bytes = whole.clone();
            bytes[frame + 11 + 3 * ink] = sampling;
            assert!(open(&bytes).map_or(true, |image| image.size() == [72, 56]), "{ink} {sampling:x}");
        }
    }
}

/// The scene as a JPEG of this size, which is to be shown with this EXIF orientation.
fn large_jpeg(size: [usize; 2], orientation: u8) -> Vec<u8> {
    let jpeg = encode(scene().resized(size, Filter::Bicubic).to_rgb8(), ImageFormat::Jpeg);
    let exif = [b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[orientation][..], &[0; 6]];
    [&jpeg[..2], &exif.concat(), &jpeg[2..]].concat()
}

#[test]
fn a_large_jpeg_gives_what_its_whole_pixels_give() {
    for (size, orientation, upright, preview) in [
        ([1921, 1001], 1, [1921, 1001], [961, 501]),
        ([3843, 1203], 6, [1203, 3843], [301, 961]),
        ([1919, 1001], 3, [1919, 1001], [1919, 1001]),
    ] {
        let bytes = large_jpeg(size, orientation);
        let image = open(&bytes).unwrap();
        assert_eq!([image.size(), image.at_least([1.0; 2]).size()], [upright, preview]);
        let half = upright.map(|side| side.div_ceil(2));
        let finer = image.at_least(preview.map(|side| side as f64 + 1.0)).size();
        assert_eq!(finer, if preview[0] < half[0] { half } else { upright });

        let mut expected = image::load_from_memory(&bytes).unwrap();
        expected.apply_orientation(image::metadata::Orientation::from_exif(orientation).unwrap());
        let expected = Image::from(expected);
        for bounds in [[0.0, 0.0, 4000.0, 4000.0], [301.0, 202.0, 603.0, 704.0], [700.0, 900.0, 9.0, 1.0]] {
            let [found, expected] = [&image, &expected].map(|image| image.crop(bounds).unwrap());
            assert_eq!(found.size(), expected.size());
            for name in ["pixels", "color"] {
                let apart = farthest(&features(name, &found), &features(name, &expected));
                assert!(apart < 0.03, "{name} of {bounds:?} in {size:?}: {apart}");
            }
        }
        let twice = image.crop([100.0, 200.0, 500.0, 500.0]).unwrap().crop([10.0, 20.0, 30.0, 40.0]).unwrap();
        assert_eq!(twice.to_rgb8(), image::imageops::crop_imm(&image.to_rgb8(), 110, 220, 30, 40).to_image());
        assert!(open([&bytes[..bytes.len() * 9 / 10], &[0xff, 0xd9]].concat()).is_err());
    }
}

#[test]
fn every_usual_kind_of_large_jpeg_shows_the_same_at_every_scale() {
    use libjpeg_turbo_rs::{PixelFormat, Subsampling, compress, compress_progressive};
    let [width, height] = [7683, 259];
    let original = scene().resized([width, height], Filter::Bicubic);
    let rgb = original.to_rgb8().into_raw();
    let grey: Vec<u8> = original.grey().to_rgb8().into_raw().into_iter().step_by(3).collect();
    let mut files = vec![compress(&grey, width, height, PixelFormat::Grayscale, 95, Subsampling::S444)];
    for subsampling in [Subsampling::S420, Subsampling::S422, Subsampling::S440] {
        files.push(compress(&rgb, width, height, PixelFormat::Rgb, 95, subsampling));
        files.push(compress_progressive(&rgb, width, height, PixelFormat::Rgb, 95, subsampling));
    }
    for (kind, file) in files.into_iter().enumerate() {
        let image = open(file.unwrap()).unwrap();
        for level_width in [961, 1921, 3842, width] {
            let level = image.at_least([level_width as f64, 1.0]);
            let apart = farthest(&features("pixels", &level), &features("pixels", &original));
            assert!(level.size()[0] == level_width && apart < 0.2, "kind {kind} at {level_width}: {apart}");
        }
    }
}

#[test]
fn sixteen_bits_keep_their_precision() {
    let values: Vec<u16> = (0..1024).map(|index| 30_000 + index % 97).collect();
    let image = || ImageBuffer::<Luma<u16>, _>::from_raw(32, 32, values.clone()).unwrap();
    let binary = [b"P5 32 32 65535\n".to_vec(), values.iter().flat_map(|value| value.to_be_bytes()).collect()].concat();
    let ascii = format!(
        "P2\n# a comment\n32 32\n65535\n{}",
        values.iter().map(|value| format!("{value}\n")).collect::<String>()
    );
    let expected: Vec<f32> = values.iter().map(|&value| f32::from(value) / 65535.0).collect();
    for bytes in [encode(image(), ImageFormat::Png), encode(image(), ImageFormat::Tiff), binary, ascii.into_bytes()] {
        assert_eq!(features("pixels", &open(bytes).unwrap()), expected);
    }
    assert_eq!(open("P2 2 1 255 0 51").unwrap(), open(b"P5 2 1 255\n\x00\x33").unwrap());
}

#[test]
fn the_hidden_colour_of_transparent_pixels_never_matters() {
    let cutout = |hidden: u8| {
        RgbaImage::from_fn(50, 40, |x, _| if x < 23 { Rgba([200, 90, 30, 255]) } else { Rgba([hidden, 0, hidden, 0]) })
    };
    let all = |hidden| features("pixels+color+sift+fcprf", &open(encode(cutout(hidden), ImageFormat::Png)).unwrap());
    assert_eq!(all(0), all(255));
    let half = DynamicImage::from(ImageBuffer::from_pixel(3, 3, LumaA([0u8, 51])));
    assert_eq!(features("pixels", &half.into()), [0.8; 1024]);
}

#[test]
fn a_box_is_clipped_to_its_image_or_refused() {
    let image = scene();
    assert_eq!(image.crop([-10.0, 40.0, 30.0, 1e30]).unwrap(), image.crop([0.0, 40.0, 20.0, 16.0]).unwrap());
    for outside in [[72.0, 0.0, 9.0, 9.0], [0.0, -20.0, 9.0, 9.0]] {
        assert!(image.crop(outside).unwrap_err().to_string().contains("outside the image, which is 72 x 56"));
    }
}

#[test]
fn flat_and_tiny_images_give_finite_features() {
    for (side, shade, illumination) in [(1, 77, false), (2, 0, true), (40, 0, false), (40, 255, true), (40, 77, false)]
    {
        let image = Image::from(DynamicImage::from(GrayImage::from_pixel(side, side, Luma([shade]))));
        let run = |names, sift_size| {
            extract(
                names,
                &RecipeOptions { illumination, sift_size, ..RecipeOptions::default() },
                &Subject::whole(&image),
            )
            .unwrap()
        };
        assert!(run("pixels+color", None).iter().all(|value| (0.0..=1.0).contains(value)));
        assert!(
            run("sift+depth+fcprf", None).iter().chain(&run("sift", Some(4.0))).all(|value| value.abs() < 1e-2),
            "{side} {shade}"
        );
    }
}

#[test]
fn broken_images_are_refused_with_the_cause() {
    for name in ["scene.png", "cmyk.jpg", "progressive.jpg", "exif-6.jpg", "lossy.webp"] {
        let whole = std::fs::read(fixture(name)).unwrap();
        assert!([1, 5, 9].iter().all(|tenths| open(&whole[..whole.len() * tenths / 10]).is_err()), "{name}");
    }
    for (bytes, expected) in [
        (&b""[..], "not an AVIF, BMP"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0isom", "this is a video"),
        (b"RIFF\0\0\0\0AVI LIST", "this is a video"),
        (b"P5 65536 1 255\n", "of 65535 along a side"),
        (b"P6 16000 16000 65535\n", "needs 3072 MB, above the limit of 2147 MB"),
        (b"P5 60000 60000 255\n", "above the limit of 268435456 pixels"),
    ] {
        assert!(open(bytes).unwrap_err().contains(expected));
    }
}
