//! HEIC and AVIF, through the system's libheif. It is loaded when first needed, so no build depends on it.

#![allow(unsafe_code, reason = "libheif is a C library")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use image::{ColorType, DynamicImage, RgbImage, RgbaImage};
use libloading::Library;

use super::limits::check_size;
use crate::error::DecodeError;

/// The library's names on Linux, on macOS with and without Homebrew, and on Windows.
const NAMES: [&str; 5] =
    ["libheif.so.1", "libheif.1.dylib", "/opt/homebrew/lib/libheif.1.dylib", "heif.dll", "libheif.dll"];

// Values of the enums in heif.h.
const COLORSPACE_RGB: c_int = 1;
const CHROMA_INTERLEAVED_RGB: c_int = 10;
const CHROMA_INTERLEAVED_RGBA: c_int = 11;
const CHANNEL_INTERLEAVED: c_int = 10;
const ERROR_UNSUPPORTED_FEATURE: c_int = 4;
const ERROR_PLUGIN_LOADING: c_int = 11;

static LIBHEIF: LazyLock<Option<Libheif>> = LazyLock::new(Libheif::load);

/// A context, an image's handle or an image.
type Object = *mut c_void;

/// `heif_error`.
#[repr(C)]
struct Status {
    code: c_int,
    subcode: c_int,
    message: *const c_char,
}

/// The functions that are used, with their signatures in heif.h.
struct Libheif {
    context_alloc: unsafe extern "C" fn() -> Object,
    context_free: unsafe extern "C" fn(Object),
    read_from_memory: unsafe extern "C" fn(Object, *const u8, usize, *const c_void) -> Status,
    primary_handle: unsafe extern "C" fn(Object, *mut Object) -> Status,
    handle_release: unsafe extern "C" fn(Object),
    handle_width: unsafe extern "C" fn(Object) -> c_int,
    handle_height: unsafe extern "C" fn(Object) -> c_int,
    handle_has_alpha: unsafe extern "C" fn(Object) -> c_int,
    decode: unsafe extern "C" fn(Object, *mut Object, c_int, c_int, *const c_void) -> Status,
    image_release: unsafe extern "C" fn(Object),
    image_width: unsafe extern "C" fn(Object, c_int) -> c_int,
    image_height: unsafe extern "C" fn(Object, c_int) -> c_int,
    image_plane: unsafe extern "C" fn(Object, c_int, *mut c_int) -> *const u8,
    /// Keeps the functions loaded.
    _library: Library,
}

/// An object of libheif's, with the function that releases it.
struct Owned(Object, unsafe extern "C" fn(Object));

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: libheif made the object, and it is released only here.
            unsafe { self.1(self.0) }
        }
    }
}

/// Decodes the primary image, upright and in 8 bits.
pub(super) fn decode(bytes: &[u8]) -> Result<DynamicImage, DecodeError> {
    LIBHEIF.as_ref().ok_or(DecodeError::NoLibheif)?.decode(bytes)
}

impl Libheif {
    fn load() -> Option<Self> {
        // SAFETY: loading runs only libheif's own initialisers, and each function's type is the one in its header.
        unsafe {
            let library = NAMES.into_iter().find_map(|name| Library::new(name).ok())?;
            // From version 1.13 this loads the codecs that are plugins.
            if let Ok(init) = library.get::<unsafe extern "C" fn(*const c_void) -> Status>("heif_init") {
                init(null());
            }
            Some(Self {
                context_alloc: *library.get("heif_context_alloc").ok()?,
                context_free: *library.get("heif_context_free").ok()?,
                read_from_memory: *library.get("heif_context_read_from_memory_without_copy").ok()?,
                primary_handle: *library.get("heif_context_get_primary_image_handle").ok()?,
                handle_release: *library.get("heif_image_handle_release").ok()?,
                handle_width: *library.get("heif_image_handle_get_width").ok()?,
                handle_height: *library.get("heif_image_handle_get_height").ok()?,
                handle_has_alpha: *library.get("heif_image_handle_has_alpha_channel").ok()?,
                decode: *library.get("heif_decode_image").ok()?,
                image_release: *library.get("heif_image_release").ok()?,
                image_width: *library.get("heif_image_get_width").ok()?,
                image_height: *library.get("heif_image_get_height").ok()?,
                image_plane: *library.get("heif_image_get_plane_readonly").ok()?,
                _library: library,
            })
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<DynamicImage, DecodeError> {
        // SAFETY: each object is used only after the call that makes it has succeeded. All are dropped before `bytes`,
        // and the context last.
        unsafe {
            let context = Owned((self.context_alloc)(), self.context_free);
            (self.read_from_memory)(context.0, bytes.as_ptr(), bytes.len(), null()).check()?;
            let mut handle = Owned(null_mut(), self.handle_release);
            (self.primary_handle)(context.0, &raw mut handle.0).check()?;
            let (colour, chroma) = match (self.handle_has_alpha)(handle.0) {
                0 => (ColorType::Rgb8, CHROMA_INTERLEAVED_RGB),
                _ => (ColorType::Rgba8, CHROMA_INTERLEAVED_RGBA),
            };
            check_size((self.handle_width)(handle.0) as usize, (self.handle_height)(handle.0) as usize, colour)?;
            let mut image = Owned(null_mut(), self.image_release);
            (self.decode)(handle.0, &raw mut image.0, COLORSPACE_RGB, chroma, null()).check()?;
            self.copy_pixels(&image, colour).ok_or_else(|| DecodeError::Broken("libheif gave no pixels".into()))
        }
    }

    fn copy_pixels(&self, image: &Owned, colour: ColorType) -> Option<DynamicImage> {
        let mut stride = 0;
        // SAFETY: `image` is a decoded image.
        let (width, height, plane) = unsafe {
            (
                u32::try_from((self.image_width)(image.0, CHANNEL_INTERLEAVED)).ok()?,
                u32::try_from((self.image_height)(image.0, CHANNEL_INTERLEAVED)).ok()?,
                (self.image_plane)(image.0, CHANNEL_INTERLEAVED, &raw mut stride),
            )
        };
        let row_bytes = width as usize * usize::from(colour.bytes_per_pixel());
        let stride = usize::try_from(stride).ok().filter(|&stride| stride >= row_bytes && !plane.is_null())?;
        let mut pixels = Vec::with_capacity(row_bytes * height as usize);
        for row in 0..height as usize {
            // SAFETY: the plane has `height` rows, `stride` bytes apart, and lives as long as `image`.
            pixels.extend_from_slice(unsafe { std::slice::from_raw_parts(plane.add(row * stride), row_bytes) });
        }
        match colour {
            ColorType::Rgb8 => RgbImage::from_raw(width, height, pixels).map(DynamicImage::from),
            _ => RgbaImage::from_raw(width, height, pixels).map(DynamicImage::from),
        }
    }
}

impl Status {
    /// Call this while the object that gave the status is alive, since it owns the message.
    unsafe fn check(self) -> Result<(), DecodeError> {
        if self.code == 0 {
            return Ok(());
        }
        // SAFETY: libheif promises a C string that is never null.
        let message = unsafe { CStr::from_ptr(self.message) }.to_string_lossy().trim().to_owned();
        Err(match self.code {
            ERROR_UNSUPPORTED_FEATURE | ERROR_PLUGIN_LOADING => {
                DecodeError::Unsupported(format!("this libheif may lack the plugin for HEVC or AV1 ({message})"))
            }
            _ => DecodeError::Broken(message),
        })
    }
}
