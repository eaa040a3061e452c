//! The `sa-jit` program.

fn main() -> std::process::ExitCode {
    sa_jit::cli::run(std::env::args_os().collect()).into()
}
