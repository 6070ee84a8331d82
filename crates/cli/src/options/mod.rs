//! Options that several commands share, and that the Python package takes as keywords.

mod features;
mod learning;
mod planning;
mod source;

pub use self::features::Features;
pub(crate) use self::learning::MethodParser;
pub use self::learning::{Deciding, Learning};
pub use self::planning::Planning;
pub(crate) use self::source::PoseOverride;
pub use self::source::Source;
