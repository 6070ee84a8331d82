//! The `crosspose` command.

fn main() -> std::process::ExitCode {
    crosspose_cli::run(std::env::args_os()).into()
}
