//! Every method's parameters, and fitting by them.

use std::sync::LazyLock;

use crosspose_aam::Aam;
use crosspose_adpr::Adpr;
use crosspose_auto::{Auto, Block, Lever, Levers};
use crosspose_baselines::{Cca, Cdef, Cfdl, Dpfd, Flda, Gma, Mds, Mvda, Pca, Pls, Scdl, SparseCoding};
use crosspose_core::{Fit, Fitted, Progress, Report, TrainingSet, require_at_least};
use crosspose_metric::{Kissme, Xqda};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::learned::Learned;
use crate::method::Method;
use crate::options::{Declaration, Declared, Options, declarations_in, declarations_of, schema_of};

const GROUP: &str = "Method options";

/// Each method's own parameters. A method reads its own field and the shared ones, so one value serves several methods.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs, reason = "each field is named after the type that documents it")]
pub struct Settings {
    pub auto: Auto,
    pub adpr: Adpr,
    pub aam: Aam,
    pub kissme: Kissme,
    pub pca: Pca,
    pub flda: Flda,
    pub cca: Cca,
    pub pls: Pls,
    pub cdef: Cdef,
    pub gma: Gma,
    pub mvda: Mvda,
    pub xqda: Xqda,
    pub mds: Mds,
    /// It also serves `scdl+kissme`.
    pub scdl: Scdl,
    /// It also serves `cfdl+kissme`.
    pub cfdl: Cfdl,
    pub dpfd: Dpfd,
    pub shared: SharedSettings,
}

/// What is done around several methods.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SharedSettings {
    /// Put some of auto's levers around another method.
    pub with: Vec<Lever>,
    /// Group the training poses into at most this many regions.
    pub regions: Option<usize>,
}

/// Any method's parameters.
trait Learner {
    fn check_parameters(&self) -> crosspose_core::Result<()>;
    fn learn(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> crosspose_core::Result<Fitted<Learned>>;
    fn configure(&mut self, options: &Options) -> Result<()>;
}

impl<P: Fit<Model: Into<Learned>> + DeserializeOwned> Learner for P {
    fn check_parameters(&self) -> crosspose_core::Result<()> {
        self.check()
    }

    fn learn(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> crosspose_core::Result<Fitted<Learned>> {
        Ok(self.fit_with(data, progress)?.map(Into::into))
    }

    fn configure(&mut self, options: &Options) -> Result<()> {
        options.read().map(|parameters| *self = parameters)
    }
}

impl Method {
    /// The options that it reads: the fields of its own parameters, and those of [`SharedSettings`] that suit it.
    pub fn options(self) -> Vec<Declaration> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Settings>);
        let field = self.name().trim_end_matches("+kissme");
        let mut options = declarations_in(&SCHEMA["properties"][field], GROUP);
        let suits = |option: &Declaration| match option.name.as_str() {
            "with" => self.learns() && self != Self::Auto,
            _ => self.pose_use().required || matches!(self, Self::Auto | Self::Xqda),
        };
        options.extend(declarations_in(&SCHEMA["properties"]["shared"], GROUP).into_iter().filter(suits));
        options
    }
}

impl Declared for Settings {
    /// Options of one name are joined. Their help has a line for each meaning, which names the methods that read it so.
    fn declarations() -> Vec<Declaration> {
        let mut meanings: Vec<(Declaration, Vec<&str>)> = Vec::new();
        let shared = declarations_of::<SharedSettings>(GROUP);
        for method in Method::ALL.into_iter().filter(|method| !method.name().contains('+')) {
            for option in method.options().into_iter().filter(|option| !shared.contains(option)) {
                match meanings.iter_mut().find(|(known, _)| *known == option) {
                    Some((_, readers)) => readers.push(method.name()),
                    None => meanings.push((option, vec![method.name()])),
                }
            }
        }
        let mut joined = shared;
        for (option, readers) in meanings {
            let line = format!("{}: {}", readers.join(", "), option.help);
            match joined.iter_mut().find(|known| known.name == option.name) {
                Some(known) => known.help += &format!("\n{line}"),
                None => joined.push(Declaration { help: line, ..option }),
            }
        }
        joined
    }
}

impl Settings {
    /// Gives each of `methods` the options that it reads. An option that none of them reads is an error.
    pub fn configure(methods: &[Method], options: &Options) -> Result<Self> {
        let mut settings = Self { shared: options.read()?, ..Self::default() };
        let mut unread: Vec<Declaration> =
            Self::declarations().into_iter().filter(|option| options.has(option)).collect();
        for &method in methods {
            let mut own = method.options();
            // A parameter that this method's other parameters leave unread may be meant for another method.
            while let Some(learner) = settings.learner_mut(method) {
                learner.configure(&options.only(&own))?;
                match learner.check_parameters() {
                    Err(crosspose_core::Error::UnusedParameter { name, .. })
                        if methods.iter().filter(|method| method.learns()).count() > 1
                            && own.iter().any(|option| option.name == name) =>
                    {
                        own.retain(|option| option.name != name);
                    }
                    _ => break,
                }
            }
            unread.retain(|option| own.iter().all(|read| read.name != option.name));
        }
        if let Some(option) = unread.first() {
            let names: Vec<&str> = methods.iter().map(|method| method.name()).collect();
            return Err(Error::unused_option(&option.name, format!("on {}", names.join(" or "))));
        }
        methods.iter().try_for_each(|&method| settings.check(method)).map(|()| settings)
    }

    /// Refuses values that `method` cannot use, as far as that is possible with no data.
    pub fn check(&self, method: Method) -> Result<()> {
        self.shared.regions.map(|count| require_at_least("regions", count, 2)).transpose()?;
        let reshapes = self.shared.with.iter().any(|lever| matches!(lever, Lever::UnitLength | Lever::Cohort));
        if reshapes && matches!(method, Method::Aam | Method::Dpfd) {
            let expected = format!("histograms or kernel, since {method}'s templates are not plain vectors");
            return Err(Error::invalid_option("with", "unit-length or cohort", expected));
        }
        Ok(self.clone().learner_mut(method).map_or(Ok(()), |learner| learner.check_parameters())?)
    }

    /// Fits `method`'s layer, inside any levers. `layout` says what the features are, and may be empty. There is no layer
    /// for a method that learns nothing.
    pub(crate) fn fit(
        &self,
        method: Method,
        layout: &[Block],
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
    ) -> crosspose_core::Result<Fitted<Option<Learned>>> {
        let mut settings = self.clone();
        if !layout.is_empty() {
            settings.auto.blocks = layout.into();
        }
        settings.scdl.coding = SparseCoding { kissme: method == Method::ScdlKissme, ..settings.scdl.coding };
        settings.cfdl.coding = SparseCoding { kissme: method == Method::CfdlKissme, ..settings.cfdl.coding };
        // Lifted features no longer come in the original's blocks.
        if self.shared.with.iter().any(|lever| matches!(lever, Lever::Kernel | Lever::Histograms)) {
            settings.adpr.blocks = None;
            settings.dpfd.blocks = None;
        }
        let Some(learner) = settings.learner_mut(method) else {
            return Ok(Fitted { model: None, report: Report::default() });
        };
        let data = &self.limit_regions(data)?;
        if self.shared.with.is_empty() || method == Method::Auto {
            return Ok(learner.learn(data, progress)?.map(Some));
        }
        let levers = Levers { blocks: layout.into(), on: self.shared.with.clone() };
        Ok(levers.fit(data, |data| learner.learn(data, progress))?.map(|model| Some(Learned::Levered(model.into()))))
    }

    pub(crate) fn limit_regions<'a>(&self, data: &TrainingSet<'a>) -> crosspose_core::Result<TrainingSet<'a>> {
        match self.shared.regions {
            Some(count) => data.clone().with_max_regions(count),
            None => Ok(data.clone()),
        }
    }

    fn learner_mut(&mut self, method: Method) -> Option<&mut dyn Learner> {
        Some(match method {
            Method::Nearest | Method::Cosine => return None,
            Method::Auto => &mut self.auto,
            Method::Adpr => &mut self.adpr,
            Method::Aam => &mut self.aam,
            Method::Kissme => &mut self.kissme,
            Method::Pca => &mut self.pca,
            Method::Flda => &mut self.flda,
            Method::Cca => &mut self.cca,
            Method::Pls => &mut self.pls,
            Method::Cdef => &mut self.cdef,
            Method::Gma => &mut self.gma,
            Method::Mvda => &mut self.mvda,
            Method::Xqda => &mut self.xqda,
            Method::Mds => &mut self.mds,
            Method::Scdl | Method::ScdlKissme => &mut self.scdl,
            Method::Cfdl | Method::CfdlKissme => &mut self.cfdl,
            Method::Dpfd => &mut self.dpfd,
        })
    }
}
