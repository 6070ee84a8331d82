//! Kernels against plain arithmetic, networks against ONNX Runtime, and downloads against servers on loopback.

mod dense;
#[cfg(feature = "download")]
mod hub;
#[cfg(feature = "onnx")]
mod onnx;
mod weights;

use std::ops::ControlFlow;

/// The SHA-256 of the bytes `weights`, by sha256sum.
const CHECKSUM: &str = "9a129038d9a00aed0cf6a7ea059ca50a813449061ab87848cf1a13eafdf33b2c";

fn unwatched(_: u64, _: u64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}
