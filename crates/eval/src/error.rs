//! Why a protocol or its distances cannot be assessed.

use crate::label::MAX_POSE_GROUPS;

/// Why a protocol or its distances cannot be assessed. Rows count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the distance from probe {probe} to gallery row {row} is not a finite number")]
    NotANumber { probe: usize, row: usize },
    #[error("{found} distances were given where {expected} are needed")]
    Shape { expected: usize, found: usize },
    #[error("{found} cameras were given for {expected} samples")]
    CameraCount { expected: usize, found: usize },
    #[error("no probe's identity is in the gallery, so there is nothing to rank; check how identities are spelled")]
    NoMates,
    #[error(
        "no probe's identity is enrolled from another camera, so the camera rule leaves nothing to rank; to do without \
         the rule, pass over the cameras with `columns`, as in camera=ignore"
    )]
    NoMatesAcrossCameras,
    #[error("no fold has both genuine and impostor pairs")]
    OneKindOfPair,
    #[error("there are more than {MAX_POSE_GROUPS} pose groups")]
    TooManyPoses,
    #[error("{0}")]
    Protocol(String),
}
