//! Options that several commands share.

mod flags;
mod method;
mod model;
mod source;

pub use self::flags::Flags;
pub use self::method::MethodParser;
pub use self::model::Untrained;
pub use self::source::{PoseOverride, Source, WeightFiles};
