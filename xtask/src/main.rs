//! `cargo xtask`: the jobs that go with the repository and not with the product.

mod machine;
mod peers;
mod reproduce;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rebuild the tables and figures of the ADPR and AAM papers
    Reproduce(reproduce::Reproduce),
    /// Time crosspose beside its peers, and rewrite the tables in docs/performance.md
    BenchPeers(peers::BenchPeers),
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Reproduce(task) => task.run(),
        Task::BenchPeers(task) => task.run(),
    };
    result.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
