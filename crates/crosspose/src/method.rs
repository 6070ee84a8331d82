//! The one list of methods.

use std::fmt;
use std::str::FromStr;

use crosspose_baselines::{Cca, Cdef, Cfdl, Dpfd, Flda, Gma, Mds, Mvda, Pca, Pls, Scdl};
use crosspose_core::{Fit, Fitted, Progress, Projection, TrainingSet};
use crosspose_metric::{Kissme, Xqda};
use serde::{Deserialize, Serialize};

use crate::learned::Learned;
use crate::settings::{Lever, Settings, SolverKind};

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
    pub const ALL: [Self; 19] = {
        use Method::*;
        [
            Auto, Adpr, Aam, Kissme, Nearest, Pca, Flda, Cca, Pls, Cdef, Gma, Mvda, Xqda, Mds, Scdl, Cfdl, ScdlKissme,
            CfdlKissme, Dpfd,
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
            Auto | Nearest | Pca | Flda | Kissme | Xqda => (false, false),
            Adpr | Dpfd | Mds => (true, false),
            Aam | Cca | Pls | Cdef | Gma | Mvda => (false, true),
            Scdl | Cfdl | ScdlKissme | CfdlKissme => (true, true),
        };
        PoseUse { required: frontal || when_encoding, frontal, when_encoding }
    }

    /// Whether its distances keep their scale from a model of some identities to a model of all, as calibration needs.
    pub(crate) fn has_steady_scale(self, settings: &Settings) -> bool {
        use Method::*;
        settings.with.contains(&Lever::UnitLength)
            || match self {
                Auto | Nearest | Scdl | Cfdl | Dpfd => true,
                Aam | Cca | Pls | Cdef | Gma | Mvda => !settings.no_unit_length,
                Adpr | Kissme | Pca | Flda | Xqda | Mds | ScdlKissme | CfdlKissme => false,
            }
    }

    /// The options of [`Settings`] that it reads.
    pub fn options(self, solver: Option<SolverKind>) -> Vec<&'static str> {
        use Method::*;
        let own: &[&str] = match self {
            Auto => return vec!["--dimension", "--regions", "--without"],
            Nearest => return Vec::new(),
            Pca => &[],
            Kissme | Flda | Xqda => &["--ridge"],
            Adpr => {
                &["--ridge", "--intermediates", "--sets", "--blocks", "--concatenate", "--no-alignment", "--unfolded"]
            }
            Dpfd => &["--ridge", "--intermediates", "--sets", "--blocks"],
            Aam => &["--alpha", "--score-alpha", "--no-manifold", "--no-unit-length", "--solver"],
            Pls => &["--components", "--no-unit-length"],
            Cca | Mvda => &["--components", "--no-unit-length", "--ridge"],
            Gma => &["--components", "--no-unit-length", "--ridge", "--alpha"],
            Cdef => &["--components", "--no-unit-length", "--ridge", "--alpha", "--beta"],
            Mds => &["--ridge", "--alpha", "--iterations"],
            Scdl | Cfdl | ScdlKissme | CfdlKissme => &["--ridge", "--alpha", "--iterations", "--sparsity"],
        };
        let of_solver = (self == Aam).then_some(match solver {
            None | Some(SolverKind::Anchored) => "--anchor",
            Some(SolverKind::Whitened) => "--ridge",
            Some(SolverKind::Descent) => "--iterations",
        });
        let regions = (self.pose_use().required || self == Xqda).then_some("--regions");
        own.iter().copied().chain(["--dimension", "--with"]).chain(of_solver).chain(regions).collect()
    }

    /// Learns from `data`.
    pub fn fit(
        self,
        settings: &Settings,
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
    ) -> crosspose_core::Result<Fitted<Learned>> {
        let data = &settings.limit_regions(data)?;
        match settings.levers(self) {
            Some(levers) => {
                // Lifted features no longer come in the original's blocks.
                let inner = Settings {
                    blocks: settings.blocks.filter(|_| !levers.kernel && !levers.histograms),
                    ..settings.clone()
                };
                Ok(levers
                    .fit(data, |data| self.fit_bare(&inner, data, progress))?
                    .map(|model| Learned::Levered(model.into())))
            }
            None => self.fit_bare(settings, data, progress),
        }
    }

    fn fit_bare(
        self,
        settings: &Settings,
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
    ) -> crosspose_core::Result<Fitted<Learned>> {
        let &Settings { dimension, ridge, alpha, beta, iterations, .. } = settings;
        let (space, coding) =
            (settings.multiview(), settings.sparse_coding(matches!(self, Self::ScdlKissme | Self::CfdlKissme)));
        let project =
            |params: &dyn Fit<Model = Projection>| Ok(params.fit_with(data, progress)?.map(Learned::Projection));
        match self {
            Self::Auto => Ok(settings.auto().fit_with(data, progress)?.map(|model| Learned::Auto(model.into()))),
            Self::Nearest => Ok(Learned::nearest(data.width())),
            Self::Adpr => project(&settings.adpr()),
            Self::Kissme => project(&Kissme { dimension, ridge }),
            Self::Xqda => project(&Xqda { dimension, ridge }),
            Self::Pca => project(&Pca { dimension }),
            Self::Flda => project(&Flda { dimension, ridge }),
            Self::Cca => project(&Cca(space)),
            Self::Pls => project(&Pls(space)),
            Self::Mvda => project(&Mvda(space)),
            Self::Gma => project(&Gma { space, alpha: alpha.unwrap_or(Gma::default().alpha) }),
            Self::Cdef => {
                let usual = Cdef::default();
                project(&Cdef { space, alpha: alpha.unwrap_or(usual.alpha), beta: beta.unwrap_or(usual.beta) })
            }
            Self::Mds => {
                let usual = Mds::default();
                project(&Mds {
                    dimension: dimension.unwrap_or(usual.dimension),
                    alpha: alpha.unwrap_or(usual.alpha),
                    ridge: ridge.unwrap_or(usual.ridge),
                    iterations: iterations.unwrap_or(usual.iterations),
                })
            }
            Self::Aam => Ok(settings.aam().fit_with(data, progress)?.map(|model| Learned::Aam(model.into()))),
            Self::Dpfd => Ok(Dpfd(settings.adpr()).fit_with(data, progress)?.map(Learned::Dpfd)),
            Self::Scdl | Self::ScdlKissme => {
                Ok(Scdl(coding).fit_with(data, progress)?.map(|model| Learned::Dictionary(model.into())))
            }
            Self::Cfdl | Self::CfdlKissme => {
                Ok(Cfdl(coding).fit_with(data, progress)?.map(|model| Learned::Dictionary(model.into())))
            }
        }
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
