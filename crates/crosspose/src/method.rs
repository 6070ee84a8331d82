//! The one list of methods.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A way to learn a distance. docs/methods.md describes each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
#[allow(missing_docs, reason = "each is named after the type that documents it")]
pub enum Method {
    #[default]
    Auto,
    Adpr,
    Aam,
    Kissme,
    /// Euclidean distance on the features as they are.
    Nearest,
    /// The angle between the features as they are.
    Cosine,
    Pca,
    Flda,
    Cca,
    Pls,
    Cdef,
    Gma,
    Mvda,
    Xqda,
    Mds,
    Scdl,
    Cfdl,
    ScdlKissme,
    CfdlKissme,
    Dpfd,
}

/// What a method does with poses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PoseUse {
    /// It cannot train without them.
    pub required: bool,
    /// One of them must be frontal.
    pub frontal: bool,
    /// A sample's pose, given or classified, changes its template.
    pub when_encoding: bool,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 20] = {
        use Method::*;
        [
            Auto, Adpr, Aam, Kissme, Nearest, Cosine, Pca, Flda, Cca, Pls, Cdef, Gma, Mvda, Xqda, Mds, Scdl, Cfdl,
            ScdlKissme, CfdlKissme, Dpfd,
        ]
    };

    /// Its name on the command line and in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Adpr => "adpr",
            Self::Aam => "aam",
            Self::Kissme => "kissme",
            Self::Nearest => "nearest",
            Self::Cosine => "cosine",
            Self::Pca => "pca",
            Self::Flda => "flda",
            Self::Cca => "cca",
            Self::Pls => "pls",
            Self::Cdef => "cdef",
            Self::Gma => "gma",
            Self::Mvda => "mvda",
            Self::Xqda => "xqda",
            Self::Mds => "mds",
            Self::Scdl => "scdl",
            Self::Cfdl => "cfdl",
            Self::ScdlKissme => "scdl+kissme",
            Self::CfdlKissme => "cfdl+kissme",
            Self::Dpfd => "dpfd",
        }
    }

    /// What it does with poses.
    pub fn pose_use(self) -> PoseUse {
        use Method::*;
        let (frontal, when_encoding) = match self {
            Auto | Nearest | Cosine | Pca | Flda | Kissme | Xqda => (false, false),
            Adpr | Dpfd | Mds => (true, false),
            Aam | Cca | Pls | Cdef | Gma | Mvda => (false, true),
            Scdl | Cfdl | ScdlKissme | CfdlKissme => (true, true),
        };
        PoseUse { required: frontal || when_encoding, frontal, when_encoding }
    }

    /// Whether it learns a layer. The others compare the features as they are.
    pub fn learns(self) -> bool {
        !matches!(self, Self::Nearest | Self::Cosine)
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase().replace(['-', '_'], "+");
        let name = if name == "lda" { "flda" } else { &name };
        Self::ALL.into_iter().find(|method| method.name() == name).ok_or_else(|| {
            format!("there is no method \"{text}\"; choose from {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

impl TryFrom<String> for Method {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Method> for &str {
    fn from(method: Method) -> Self {
        method.name()
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
