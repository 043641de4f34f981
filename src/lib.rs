//! cl-doctor finds why OpenCL is broken on a Linux machine, and prints the commands that repair it.
//!
//! Its interface is the command line and the JSON report. This library offers only [`main`].

#[cfg(not(target_os = "linux"))]
compile_error!(
    "cl-doctor supports Linux only: it reads ELF files, ld.so's cache and sysfs. On Windows, it runs under WSL2."
);
mod advice;
#[path = "../checks/mod.rs"]
mod checks;
mod cli;
mod collect;
mod commands;
mod context;
mod diagnosis;
mod facts;
mod files;
mod fix;
mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod investigate;
mod log;
mod model;
mod plumbing;
mod probe;
mod repair;
mod report;
mod tables;
mod watch;

use std::io::Write;
use std::process::ExitCode;

/// Runs cl-doctor with this process's arguments. Probes are copies of the running executable, so
/// call this first thing in `main`.
pub fn main() -> ExitCode {
    if probe::child::is_requested() {
        return probe::child::main();
    }
    let is_told = |argument| std::env::args_os().skip(1).eq([argument]);
    let result = if is_told(context::inside::ARGUMENT) {
        context::inside::serve().map(|()| true)
    } else if is_told(context::enter::ARGUMENT) {
        context::enter::enter().map(|()| true)
    } else {
        cli::Cli::from_arguments().and_then(commands::run)
    };
    match result {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            let style = commands::style::of_errors();
            let mut page = report::Page::new(&style);
            page.say(&format!("cl-doctor: {error:#}"));
            // If even this cannot be written, the exit status still tells.
            let _ = write!(std::io::stderr(), "{}", page.finish());
            ExitCode::from(2)
        }
    }
}
