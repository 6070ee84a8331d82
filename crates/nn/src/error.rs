//! Why a network cannot be found or run.

use std::io;
use std::path::PathBuf;

use crate::published::Published;

/// Why a network cannot be found or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder that the caller named cannot be read.
    #[error("{}: {source}", file.display())]
    Read {
        /// The file or folder.
        file: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// A network is not where it was when it was chosen.
    #[error("{}: {source}; say where the network is with `weights`", file.display())]
    Moved {
        /// Where it was.
        file: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// Nothing says where a network is, and the hub does not have it.
    #[error("the network with the SHA-256 {sha256} is needed; say where it is with `weights`")]
    NotFound {
        /// The checksum that is needed.
        sha256: String,
    },
    /// A file holds other weights than those needed, which would give other features.
    #[error("{}: these are not the weights needed: the SHA-256 is {found}, not {}", file.display(), needed.join(" or "))]
    WrongChecksum {
        /// The file.
        file: PathBuf,
        /// The file's checksum.
        found: String,
        /// The checksums that would have served.
        needed: Vec<String>,
    },
    /// A folder of weights holds none of the networks needed, and one of them is not on this machine.
    #[error("{}: this folder, named in `weights`, does not hold {} of {}", folder.display(), needed.file, needed.repository)]
    NotInFolder {
        /// The folder.
        folder: PathBuf,
        /// What would have been downloaded.
        needed: Box<Published>,
    },
    /// Weights cannot be had from the hub.
    #[error("cannot download {url}: {source}; name a copy of {} from {} with `{}`", weights.file, weights.repository, weights.option)]
    Download {
        /// The address that was asked for.
        url: String,
        /// What was wanted.
        weights: Box<Published>,
        /// The cause.
        source: DownloadError,
    },
    /// The progress callback stopped a download.
    #[error("the download was cancelled")]
    Cancelled,
    /// Downloaded weights cannot be stored.
    #[error("{}: {source}; set HF_HOME to a writable folder", file.display())]
    Cache {
        /// Where they belong.
        file: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// A file is not a checkpoint of DINOv2 small.
    #[error("{}: the DINOv2 weights cannot be read: {cause}", file.display())]
    Checkpoint {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// An ONNX network cannot be loaded or run.
    #[error("{}: {source}", file.display())]
    Onnx {
        /// The network's file.
        file: PathBuf,
        /// The cause.
        source: OnnxError,
    },
}

/// Why a download failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DownloadError {
    /// The environment forbids downloads.
    #[error("HF_HUB_OFFLINE is set")]
    Offline,
    /// The cargo feature `download` is off.
    #[error("this build cannot download")]
    NotBuilt,
    /// No connection could be made.
    #[error("{0}")]
    Unreachable(String),
    /// The server answered with this HTTP status.
    #[error("the server answered with status {0}")]
    Status(u16),
    /// The connection broke.
    #[error("the transfer broke off ({0})")]
    Interrupted(String),
    /// The server stopped sending.
    #[error("the server stopped sending")]
    Stalled,
    /// More than this many bytes were sent.
    #[error("the server sent more than the {0} bytes expected")]
    TooLarge(u64),
    /// Other content arrived than the checksum allows.
    #[error("what arrived has the wrong checksum")]
    WrongChecksum,
    /// The progress callback stopped it.
    #[error("it was cancelled")]
    Cancelled,
}

/// What is wrong with an ONNX network.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OnnxError {
    /// The cargo feature `onnx` is off.
    #[error("this build has no support for ONNX networks")]
    NotBuilt,
    /// The file is no valid ONNX model, for this reason.
    #[error("this is not a valid ONNX network ({0})")]
    Malformed(String),
    /// Some weights are in other files, which the checksum would not cover.
    #[error("this network keeps weights in other files; export it as one file, with external_data=False")]
    ExternalData,
    /// The network uses this operator or attribute, which is not implemented.
    #[error("this network cannot be run: {0}")]
    Unsupported(String),
    /// The network does not take a single image.
    #[error("the network must take one input, an image of 1 or 3 channels as NCHW or NHWC")]
    Input,
    /// An output was asked for that the network does not have.
    #[error("the network has no output \"{wanted}\", only {}", found.join(", "))]
    NoSuchOutput {
        /// The name that was asked for.
        wanted: String,
        /// The names of the network's outputs.
        found: Vec<String>,
    },
    /// The network failed on an input.
    #[error("the network failed on a {} x {} image ({cause})", size[0], size[1])]
    Run {
        /// The input's width and height.
        size: [usize; 2],
        /// What went wrong.
        cause: String,
    },
    /// The network's input or output is not what its task needs, in this way.
    #[error("{0}")]
    Interface(String),
}

/// The result of finding or running a network.
pub type Result<T> = std::result::Result<T, Error>;
