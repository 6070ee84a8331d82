//! What goes into a network and what is taken from it.

/// How a network is to be used.
#[derive(Debug, Clone, Copy, Default)]
pub struct OnnxSelection<'a> {
    /// The names of the outputs to compute. With none, the first output is computed.
    pub outputs: &'a [&'a str],
    /// Ignore the width and height that the file declares, for a fully convolutional network.
    pub any_size: bool,
}

/// Writes a row of a network's input, given its number: pixel after pixel, with each pixel's channels together, whatever
/// order the network declares.
pub type WriteRow<'a> = &'a (dyn Fn(usize, &mut [f32]) + Sync);

/// The image that a network takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InputLayout {
    /// The number of channels: 1 or 3.
    pub channels: usize,
    /// The width and the height, each where the network fixes it.
    pub size: [Option<usize>; 2],
    /// Whether the network declares NHWC rather than NCHW.
    pub channels_last: bool,
    /// Whether the network starts by shifting or scaling its input by constants, and so expects raw pixel values.
    pub is_scaled_inside: bool,
}

impl InputLayout {
    pub(super) fn accepts(&self, size: [usize; 2]) -> bool {
        self.size.iter().zip(size).all(|(declared, side)| side > 0 && declared.is_none_or(|declared| declared == side))
    }
}
