//! Protocols, metrics, tables and plots for identification and verification. It knows no method: distances come from
//! a callback, a block of probes at a time, so memory does not grow with probes x gallery.
//!
//! Smaller is closer. Ranks are by identity, using its nearest template, and a tie counts against the probe.
//!
//! ```
//! use crosspose_eval::{Error, Label, Summary, assess};
//!
//! let label = |identity| Label { identity, pose: None };
//! let (gallery, probes) = ([label(0), label(1)], [label(0), label(1)]);
//! let distances = [0.1, 0.9, 0.4, 0.4];
//! let trial = assess(&gallery, &probes, |rows| Ok::<_, Error>(distances[2 * rows.start..2 * rows.end].to_vec()))?;
//! assert_eq!(Summary::new("mine", &[trial], &[]).cmc, [0.5, 1.0]);
//! # Ok::<(), Error>(())
//! ```

mod assess;
mod decisions;
mod interval;
mod open_set;
mod outcome;
pub mod plot;
mod protocol;
mod report;
mod roc;
mod summary;
mod table;
mod text;

pub use assess::{Assessment, Error, Label, assess};
pub use decisions::{Attempt, DecisionPoint, Decisions, NamingRates, OpenSetTrial, mates_named_in_hindsight};
pub use open_set::{OpenSetPoint, fnir_at_fpir};
pub use outcome::{Identities, MAX_POSE_GROUPS, Mate, Outcome};
pub use protocol::{Protocol, RandomSplits};
pub use report::{Mistake, Page, Shown};
pub use roc::{OperatingPoint, Roc};
pub use summary::{PoseCell, PoseResult, Summary, TarAtFar};
pub use table::{TextTable, summary_tables};
pub use text::{escape_html, printable};
