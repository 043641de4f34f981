//! How wide the output is, and whether it has colour and Unicode.

use std::os::fd::AsFd;

use anstream::stream::RawStream;
use clap::ColorChoice;

use crate::cli::Options;
use crate::report::{Style, Verbosity};

const MAX_WIDTH: usize = 100;

const MIN_WIDTH: usize = 30;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn columns(terminal: Option<impl AsFd>) -> Option<usize> {
    let measured =
        || terminal_size::terminal_size_of(terminal?).map(|(width, _)| usize::from(width.0));
    let columns = variable("COLUMNS").and_then(|columns| columns.parse().ok());
    columns
        .or_else(measured)
        .map(|columns| columns.max(MIN_WIDTH))
}

/// In a pipe an error stays on one line, for whatever searches it.
pub fn of_errors() -> Style {
    let stream = std::io::stderr();
    let columns = columns(Some(&stream)).filter(|_| std::io::IsTerminal::is_terminal(&stream));
    Style {
        colour: false,
        unicode: true,
        width: columns.unwrap_or(usize::MAX),
        columns,
        verbosity: Verbosity::Normal,
    }
}

pub fn style(options: &Options, stream: impl RawStream + AsFd) -> Style {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable)
        .unwrap_or_default()
        .to_lowercase();
    let to_terminal = options.output.is_none() && stream.is_terminal();
    let columns = columns(to_terminal.then_some(&stream));
    Style {
        colour: match options.color.unwrap_or_default() {
            ColorChoice::Auto => {
                options.output.is_none()
                    && anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never
            }
            choice => choice == ColorChoice::Always,
        },
        unicode: locale.contains("utf-8") || locale.contains("utf8"),
        width: columns.unwrap_or(MAX_WIDTH).min(MAX_WIDTH),
        columns,
        verbosity: match (options.quiet, options.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        },
    }
}
