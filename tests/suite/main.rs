//! Drives the binary as a user would. `scripts/test` installs what these tests need.
#![allow(clippy::unwrap_used, clippy::panic)]

mod agreement;
mod command_line;
mod contexts;
mod devices;
mod expectation;
mod fix_wording;
mod fixing;
mod fleet;
mod gates;
mod harm;
mod installs;
mod layers;
mod logs;
mod machines;
mod markup;
mod project;
mod redaction;
mod reports;
mod robustness;
mod run;
mod scratch;
mod snapshots;
