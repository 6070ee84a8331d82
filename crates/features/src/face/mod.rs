//! Faces, in three steps: detection, alignment and embedding.

mod aligner;
mod detection;
mod detector;
mod embedder;
mod scan;
mod sharpness;
mod yunet;

pub(crate) use self::aligner::ARCFACE_LANDMARKS;
pub use self::aligner::Aligner;
pub use self::detection::Face;
pub use self::detector::Detector;
pub use self::embedder::Embedder;
