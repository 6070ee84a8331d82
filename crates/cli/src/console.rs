//! Everything that goes to stderr: progress on a terminal, warnings and errors.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use clap::CommandFactory;
use crosspose::core::{Progress, Step};
use crosspose::eval::printable;
use crosspose::gallery::{Added, redacted, without_passwords};
use crosspose::{Job, Weights};
use indicatif::{ProgressBar, ProgressStyle};

use crate::Cli;
use crate::spelling::{has_flag, with_flags};

/// Skipped samples past this many are only counted.
const SKIPS_SHOWN: usize = 20;

pub struct Console {
    /// Draws nothing unless stderr is a terminal.
    bar: ProgressBar,
    skipped: AtomicUsize,
    has_waited: Once,
}

impl Console {
    pub fn new() -> Self {
        Self { bar: ProgressBar::new_spinner(), skipped: AtomicUsize::new(0), has_waited: Once::new() }
    }

    pub fn show(&self, Step { stage, done, total }: Step) {
        if self.bar.is_hidden() {
            if stage == crosspose::WAITING_TO_ERASE {
                self.has_waited.call_once(|| self.say(&format!("note: {stage}")));
            }
            return;
        }
        if self.bar.message() != stage {
            let template =
                if total > 1 { "{spinner} {msg} {wide_bar} {pos}/{len}, {eta} left" } else { "{spinner} {msg}" };
            self.bar.set_length(total as u64);
            self.bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
            self.bar.reset();
            self.bar.set_message(stage);
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
    }

    pub fn say(&self, message: &str) {
        let message = with_flags(message, |name| has_flag(&Cli::command(), name));
        // There is nowhere left to report a failure to.
        self.bar.suspend(|| drop(writeln!(std::io::stderr(), "{}", printable(&without_passwords(&message)))));
    }

    /// Runs `work` as a job that reports here, and clears the bar for the results.
    pub fn run<T>(&self, weights: Weights, skip_broken: bool, work: impl FnOnce(&Job<'_>) -> T) -> T {
        let progress = |step| {
            self.show(step);
            ControlFlow::Continue(())
        };
        let skip = |error: &crosspose::Error| {
            if self.skipped.fetch_add(1, Relaxed) < SKIPS_SHOWN {
                self.say(&format!("warning: skipped {error}"));
            }
        };
        let job = Job { progress: Progress(&progress), skip_broken: skip_broken.then_some(&skip), ..Job::default() };
        let result = work(&job.with_weights(weights));
        self.bar.finish_and_clear();
        result
    }

    /// Runs work that reads no samples.
    pub fn watch<T>(&self, work: impl FnOnce(Progress<'_>) -> T) -> T {
        self.run(Weights::default(), false, |job| work(job.progress))
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        match self.skipped.load(Relaxed) {
            0 => {}
            count => {
                self.say(&format!("warning: skipped {} in all", counted(count, "broken sample", "broken samples")))
            }
        }
    }
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

pub fn added(Added { samples, duplicates }: Added, gallery: &Path) -> String {
    let already =
        if duplicates > 0 { format!("; {} there already", counted(duplicates, "was", "were")) } else { String::new() };
    format!("{} in {}{already}", counted(samples, "sample", "samples"), redacted(gallery))
}
