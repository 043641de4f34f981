//! The child's side: takes requests until told to quit, and announces each stage before entering
//! it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, Signal};

use super::opencl::{self, Bench, Handle};
use super::protocol::{CHILD_ARGUMENT, Event, Request};
use super::vendor;
use crate::facts::{Failure, Outcome, Stage};
use crate::tables::feature_tests::FeatureTest;

pub fn is_requested() -> bool {
    std::env::args_os().skip(1).eq([CHILD_ARGUMENT])
}

pub fn main() -> ExitCode {
    if serve().is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn serve() -> io::Result<()> {
    // The socket arrives as standard input, where a driver might read it.
    let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null").or_else(|_| File::open("/"))?)?;
    die_like_a_c_program();

    let own_pid = std::process::id();
    let send = |event: Event| {
        // A driver that forks can return here twice, and the copy must keep silent.
        while std::process::id() != own_pid {
            std::thread::park();
        }
        let line = serde_json::to_string(&event).unwrap_or_default() + "\n";
        // With the parent gone, the next read ends the loop.
        let _ = (&socket).write_all(line.as_bytes());
    };
    let enter = |stage| send(Event::Entered(stage));
    let finish = |result: Result<(), Failure>| {
        send(Event::Finished(
            result.map_or_else(Outcome::Failed, |()| Outcome::Passed),
        ))
    };
    let (mut devices, mut bench): (Vec<Handle>, _) = (Vec::new(), None);
    let unlisted = || Failure::message(Stage::Devices, "the device is no longer listed".into());
    for line in BufReader::new(&socket).lines() {
        match serde_json::from_str(&line?)? {
            Request::List(listing) => match opencl::list(&listing, &enter) {
                Ok(found) => {
                    devices = found.handles;
                    send(Event::Listed {
                        platforms: found.platforms,
                        load_error: found.load_error,
                    });
                }
                Err(failure) => finish(Err(failure)),
            },
            Request::Test(index) => {
                finish(
                    devices
                        .get(index)
                        .ok_or_else(unlisted)
                        .and_then(|device| opencl::test(device, &enter)),
                );
            }
            Request::Build(index, kernel) => {
                let device = devices.get(index).ok_or_else(unlisted);
                finish(device.and_then(|device| opencl::build_only(device, &kernel, &enter)));
            }
            Request::TestFeature {
                device,
                name,
                large_bytes,
            } => {
                let found = devices.get(device).zip(FeatureTest::named(&name));
                finish(found.ok_or_else(unlisted).and_then(|(device, test)| {
                    let ready = bench
                        .take()
                        .map_or_else(|| Bench::new(device, &enter), Ok)?;
                    bench.insert(ready).run(device, test, large_bytes, &enter)
                }));
            }
            Request::Ask(api, drivers) => {
                enter(Stage::Devices);
                send(Event::Answered(vendor::ask(api, &drivers)));
            }
            Request::Quit => break,
        }
    }
    Ok(())
}

#[allow(unsafe_code)]
fn die_like_a_c_program() {
    // Best effort: neither is needed for a right result.
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    let _ = rustix::process::setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    );
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: this restores the default action. Rust's own handler swallows a signal sent with
        // raise().
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
