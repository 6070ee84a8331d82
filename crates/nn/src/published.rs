//! The table of weights that are fetched from the Hugging Face hub.

/// A file of weights on the hub.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Published {
    /// The repository, as `owner/name`.
    pub repository: &'static str,
    /// A commit, or a branch. The checksum pins the content either way.
    pub revision: &'static str,
    /// The file's name in the repository.
    pub file: &'static str,
    /// The file's SHA-256, in lower-case hexadecimal.
    pub sha256: &'static str,
    /// The file's length.
    pub bytes: u64,
    /// The option that names a local copy.
    pub option: &'static str,
}

/// DINOv2 small (Oquab et al., 2023), under Apache-2.0.
pub const DINOV2_SMALL: Published = Published {
    repository: "facebook/dinov2-small",
    revision: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    file: "model.safetensors",
    sha256: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    bytes: 88_249_960,
    option: "weights",
};

/// The face detector YuNet (Wu, Peng and Yu, 2023), under the MIT licence.
pub const YUNET: Published = Published {
    repository: "opencv/face_detection_yunet",
    revision: "main",
    file: "face_detection_yunet_2023mar.onnx",
    sha256: "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    bytes: 232_589,
    option: "face_detector",
};

/// The face embedder SFace (Zhong et al., 2021), under Apache-2.0.
pub const SFACE: Published = Published {
    repository: "opencv/face_recognition_sface",
    revision: "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    file: "face_recognition_sface_2021dec.onnx",
    sha256: "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    bytes: 38_696_353,
    option: "face_network",
};

/// Every file that may be fetched.
pub const PUBLISHED: [Published; 3] = [DINOV2_SMALL, YUNET, SFACE];

impl Published {
    /// The row of the table that has this checksum.
    pub fn with_checksum(sha256: &str) -> Option<Self> {
        PUBLISHED.into_iter().find(|published| published.sha256 == sha256)
    }
}
