//! What the metrics know of a sample.

/// Pose groups are numbered below this.
pub const MAX_POSE_GROUPS: usize = 64;

/// The identity and pose of a probe or a gallery row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label {
    /// The caller's number for the identity.
    pub identity: usize,
    /// The caller's number for the pose group, below [`MAX_POSE_GROUPS`].
    pub pose: Option<usize>,
}
