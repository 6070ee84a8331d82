//! Every method's options in one flat list, and each method's parameters from it.

use crosspose_aam::{Aam, Solver};
use crosspose_adpr::{Adpr, SetMetric};
use crosspose_auto::{Auto, Block, Levers};
use crosspose_baselines::{Multiview, SparseCoding};
use crosspose_core::{TrainingSet, require_at_least, require_non_negative};

use crate::error::{Error, Result};
use crate::method::Method;

/// Which of AAM's solvers to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum SolverKind {
    /// Closed form, held near a PCA map
    Anchored,
    /// Closed form, with the mapped variance fixed
    Whitened,
    /// The paper's gradient descent, stopped early
    Descent,
}

/// One of the things that `auto` adds to a plain metric.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Lever {
    /// Local histograms of pixels, color or depth
    Histograms,
    /// An RBF kernel
    Kernel,
    /// Templates scaled to length 1; only for --with
    UnitLength,
    /// Cohort normalisation
    Cohort,
    /// Several channels weighed together; only for --without
    Fusion,
}

/// Options for the methods. What is left out takes the method's default, which may depend on the data's size.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Method options (docs/methods.md has the defaults)"))]
pub struct Settings {
    /// What the features are, run by run. Training fills it in from the recipe.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub layout: Vec<Block>,
    /// Put some of auto's levers round another method
    #[cfg_attr(feature = "clap", arg(long, value_name = "LEVERS", value_delimiter = ',', ignore_case = true))]
    pub with: Vec<Lever>,
    /// auto: do not try these levers
    #[cfg_attr(feature = "clap", arg(long, value_name = "LEVERS", value_delimiter = ',', ignore_case = true))]
    pub without: Vec<Lever>,
    /// The size of the learned space: ADPR's m, AAM's d', each of auto's channels
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub dimension: Option<usize>,
    /// Regularisation, relative to the mean variance
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub ridge: Option<f64>,
    /// Group the training poses into at most this many regions
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub regions: Option<usize>,
    /// adpr, dpfd: virtual subspaces between each two neighbouring poses
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub intermediates: Option<usize>,
    /// adpr, dpfd: the number of sets of subspaces, each with its own metric
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub sets: Option<usize>,
    /// adpr, dpfd: learn apart on this many equal runs of the features
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub blocks: Option<usize>,
    /// adpr: learn each set's metric on its projections joined, not pooled
    #[cfg_attr(feature = "clap", arg(long))]
    pub concatenate: bool,
    /// adpr: do not align the subspaces to the frontal one
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_alignment: bool,
    /// adpr: keep the paper's long descriptor; distances are the same
    #[cfg_attr(feature = "clap", arg(long))]
    pub unfolded: bool,
    /// The weight of the method's second term; in aam, of compactness
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub alpha: Option<f64>,
    /// aam: another alpha for recognition than for training
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub score_alpha: Option<f64>,
    /// aam: leave out the manifold term
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_manifold: bool,
    /// aam: how its objective is minimised
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true))]
    pub solver: Option<SolverKind>,
    /// aam: how strongly the anchored solver holds to its start
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub anchor: Option<f64>,
    /// aam and the per-pose methods: do not scale mapped vectors to length 1
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_unit_length: bool,
    /// The per-pose methods: principal components kept of each pose
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub components: Option<usize>,
    /// cdef: the weight of local consistency
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub beta: Option<f64>,
    /// scdl, cfdl: the weight of the codes' L1 norm
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub sparsity: Option<f64>,
    /// Steps of an iterative solver
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub iterations: Option<usize>,
}

impl Settings {
    /// Refuses values out of range, and options that none of `methods` would read.
    pub fn check(&self, methods: &[Method]) -> Result<()> {
        self.check_levers(methods)?;
        let counts = [
            ("--dimension", self.dimension, 1),
            ("--regions", self.regions, 2),
            ("--intermediates", self.intermediates, 0),
            ("--sets", self.sets, 1),
            ("--blocks", self.blocks, 1),
            ("--components", self.components, 1),
            ("--iterations", self.iterations, 1),
        ];
        let weights = [
            ("--ridge", self.ridge),
            ("--alpha", self.alpha),
            ("--score-alpha", self.score_alpha),
            ("--anchor", self.anchor),
            ("--beta", self.beta),
            ("--sparsity", self.sparsity),
        ];
        let switches = [
            ("--concatenate", self.concatenate),
            ("--no-alignment", self.no_alignment),
            ("--unfolded", self.unfolded),
            ("--no-manifold", self.no_manifold),
            ("--no-unit-length", self.no_unit_length),
            ("--solver", self.solver.is_some()),
            ("--with", !self.with.is_empty()),
            ("--without", !self.without.is_empty()),
        ];
        let mut given: Vec<&str> = switches.into_iter().filter(|(_, on)| *on).map(|(name, _)| name).collect();
        for (name, count, least) in counts {
            given.extend(count.map(|count| require_at_least(name, count, least)).transpose()?.map(|_| name));
        }
        for (name, weight) in weights {
            given.extend(weight.map(|weight| require_non_negative(name, weight)).transpose()?.map(|_| name));
        }
        let is_read = |name: &&str| methods.iter().any(|method| method.options(self.solver).contains(name));
        match given.into_iter().find(|name| !is_read(name)) {
            None => Ok(()),
            Some(name) => {
                let methods: Vec<&str> = methods.iter().map(|method| method.name()).collect();
                Err(Error::Options(format!(
                    "{name} has no effect on {} as set up here; leave it out",
                    methods.join(" or ")
                )))
            }
        }
    }

    fn check_levers(&self, methods: &[Method]) -> Result<()> {
        let reshapes = self.with.iter().any(|lever| matches!(lever, Lever::UnitLength | Lever::Cohort));
        let problem = match methods.iter().find(|method| matches!(method, Method::Aam | Method::Dpfd)) {
            _ if self.with.contains(&Lever::Fusion) => {
                "fusion is auto's own; use --method auto, or --feature-weights".into()
            }
            _ if self.without.contains(&Lever::UnitLength) => {
                "auto cannot weigh its channels without unit length".into()
            }
            Some(method) if reshapes => {
                format!("unit-length and cohort need plain vectors, which {method}'s templates are not")
            }
            _ => return Ok(()),
        };
        Err(Error::Options(problem))
    }

    pub(crate) fn limit_regions<'a>(&self, data: &TrainingSet<'a>) -> crosspose_core::Result<TrainingSet<'a>> {
        match self.regions {
            Some(count) => data.clone().with_max_regions(count),
            None => Ok(data.clone()),
        }
    }

    pub(crate) fn auto(&self) -> Auto {
        let tries = |lever| !self.without.contains(&lever);
        Auto {
            blocks: self.layout.clone(),
            dimension: self.dimension.unwrap_or(Auto::default().dimension),
            kernel: tries(Lever::Kernel),
            histograms: tries(Lever::Histograms),
            cohort: tries(Lever::Cohort),
            fusion: tries(Lever::Fusion),
        }
    }

    /// `nearest` stays the plain yardstick beside the methods that are given levers.
    pub(crate) fn levers(&self, method: Method) -> Option<Levers> {
        let [histograms, kernel, unit_length, cohort] =
            [Lever::Histograms, Lever::Kernel, Lever::UnitLength, Lever::Cohort]
                .map(|lever| self.with.contains(&lever));
        let applies = !self.with.is_empty() && !matches!(method, Method::Auto | Method::Nearest);
        applies.then(|| Levers { blocks: self.layout.clone(), histograms, kernel, unit_length, cohort })
    }

    pub(crate) fn adpr(&self) -> Adpr {
        let usual = Adpr::default();
        Adpr {
            dimension: self.dimension,
            intermediates: self.intermediates.unwrap_or(usual.intermediates),
            sets: self.sets.unwrap_or(usual.sets),
            set_metric: if self.concatenate { SetMetric::Concatenated } else { SetMetric::Pooled },
            ridge: self.ridge.unwrap_or(usual.ridge),
            blocks: self.blocks.unwrap_or(usual.blocks),
            align: !self.no_alignment,
            fold: !self.unfolded,
        }
    }

    /// AAM's parameters under these settings.
    pub fn aam(&self) -> Aam {
        let mut solver = match self.solver {
            None | Some(SolverKind::Anchored) => Solver::ANCHORED,
            Some(SolverKind::Whitened) => Solver::WHITENED,
            Some(SolverKind::Descent) => Solver::DESCENT,
        };
        match &mut solver {
            Solver::Anchored { anchor } => *anchor = self.anchor.unwrap_or(*anchor),
            Solver::Whitened { ridge } => *ridge = self.ridge.unwrap_or(*ridge),
            Solver::Descent { iterations, .. } => *iterations = self.iterations.unwrap_or(*iterations),
        }
        let usual = Aam::default();
        Aam {
            dimension: self.dimension.unwrap_or(usual.dimension),
            alpha: self.alpha.unwrap_or(usual.alpha),
            score_alpha: self.score_alpha.or(self.alpha).unwrap_or(usual.score_alpha),
            manifold: if self.no_manifold { 0.0 } else { usual.manifold },
            unit_length: !self.no_unit_length,
            solver,
        }
    }

    pub(crate) fn multiview(&self) -> Multiview {
        let ridge = self.ridge.unwrap_or(Multiview::default().ridge);
        Multiview { dimension: self.dimension, components: self.components, ridge, unit_length: !self.no_unit_length }
    }

    pub(crate) fn sparse_coding(&self, kissme: bool) -> SparseCoding {
        let usual = SparseCoding::default();
        SparseCoding {
            dimension: self.dimension.unwrap_or(usual.dimension),
            sparsity: self.sparsity.unwrap_or(usual.sparsity),
            alpha: self.alpha.unwrap_or(usual.alpha),
            ridge: self.ridge.unwrap_or(usual.ridge),
            iterations: self.iterations.unwrap_or(usual.iterations),
            kissme,
        }
    }
}
