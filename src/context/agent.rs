//! The parent's side of one agent. The target can tamper with it, so what it says is bounded, and
//! trusted no more than a stranger's report.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};
use rustix::fs::{MemfdFlags, OFlags, SealFlags};
use rustix::process::{Pid, Signal};
use serde::de::DeserializeOwned;

use super::inside::{Message, Request};
use crate::facts::{Answers, Change, Facts, Question, Trial, View};
use crate::investigate::Site;
use crate::investigate::trials;
use crate::plumbing::ends_within;
use crate::probe::{Stopwatch, Supervisor, kill_group};

/// The agent's own file arrives as its standard input, since no path may lead to it there.
pub const OWN_FILE: &str = "/proc/self/fd/0";
const MAX_REPLY_BYTES: usize = 64 << 20;
const TICK: Duration = Duration::from_millis(50);
const TIME_TO_END: Duration = Duration::from_secs(2);
const TIME_TO_READ: Duration = Duration::from_secs(60);
/// A probe has this many stages, and may be repeated.
const DEADLINES_A_REPLY: u32 = 24;

pub struct Agent<'a> {
    child: Child,
    socket: UnixStream,
    supervisor: &'a Supervisor,
    patience: Duration,
}

/// Any account can run it, and none can change it: not even root in a container.
fn sealed_copy() -> io::Result<File> {
    let mut copy = File::from(rustix::fs::memfd_create(
        "cl-doctor",
        MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
    )?);
    io::copy(&mut File::open("/proc/self/exe")?, &mut copy)?;
    rustix::fs::fcntl_add_seals(
        &copy,
        SealFlags::SEAL | SealFlags::SHRINK | SealFlags::GROW | SealFlags::WRITE,
    )?;
    // A file that is open for writing cannot be run.
    File::open(format!(
        "/proc/self/fd/{}",
        std::os::fd::AsRawFd::as_raw_fd(&copy)
    ))
}

impl<'a> Agent<'a> {
    /// The command must end up running [`OWN_FILE`]. Its standard output carries both directions.
    pub fn start(
        mut command: Command,
        request: &Request,
        supervisor: &'a Supervisor,
    ) -> anyhow::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TICK))?;
        socket.set_write_timeout(Some(TIME_TO_READ))?;
        command
            .stdin(sealed_copy().context("cannot copy its own file")?)
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::piped());
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let patience = TIME_TO_READ
            + request.probing.as_ref().map_or(Duration::ZERO, |probing| {
                probing.timeout * DEADLINES_A_REPLY
            });
        Ok(Self {
            child,
            socket,
            supervisor,
            patience,
        })
    }

    /// If it has ended, reading its reply tells why.
    pub fn tell(&mut self, message: &impl serde::Serialize) {
        let _ = self
            .socket
            .write_all((serde_json::to_string(message).unwrap_or_default() + "\n").as_bytes());
    }

    pub fn look(&mut self, request: &Request) -> anyhow::Result<Facts> {
        self.ask(&Message::Look(request.clone()))
    }

    pub fn one_trial(
        &mut self,
        request: &Request,
        changes: Vec<Change>,
    ) -> anyhow::Result<Option<View>> {
        self.ask(&Message::OneTrial(request.clone(), changes))
    }

    fn ask<T: DeserializeOwned>(&mut self, message: &Message) -> anyhow::Result<T> {
        self.tell(message);
        let (mut started, mut reply, mut buffer) = (Stopwatch::start(), Vec::new(), [0; 1 << 16]);
        while !reply.ends_with(b"\0") {
            if self.supervisor.is_interrupted()
                || started.elapsed() > self.patience
                || reply.len() > MAX_REPLY_BYTES
            {
                // The agent is given up, or each later question would wait as long again.
                self.patience = Duration::ZERO;
                bail!("it did not answer");
            }
            match self.socket.read(&mut buffer) {
                Ok(count @ 1..) => reply.extend(&buffer[..count]),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
                        && self.child.try_wait()?.is_none() => {}
                _ => bail!(self.last_words()),
            }
        }
        // A library in LD_PRELOAD may have printed before it.
        let line = reply[..reply.len() - 1]
            .rsplit(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        serde_json::from_str(&String::from_utf8_lossy(line)).context("its answer is damaged")
    }

    fn last_words(&mut self) -> String {
        ends_within(&mut self.child, TIME_TO_END);
        let mut said = Vec::new();
        if let Some(stderr) = self.child.stderr.take()
            && rustix::fs::fcntl_setfl(&stderr, OFlags::NONBLOCK).is_ok()
        {
            let _ = stderr.take(2048).read_to_end(&mut said);
        }
        let said = String::from_utf8_lossy(&said);
        match (
            said.trim().trim_start_matches("cl-doctor: "),
            self.child.try_wait(),
        ) {
            ("", Ok(Some(status))) => format!("it ended with {status}"),
            ("", _) => "it stopped answering".into(),
            (said, _) => said.replace('\n', " "),
        }
    }
}

impl Site for Agent<'_> {
    fn answer(&mut self, question: Question) -> Answers {
        self.ask(&Message::Answer(question)).unwrap_or_default()
    }

    fn try_out(&mut self, wanted: &[Vec<Change>]) -> Vec<Trial> {
        self.ask(&Message::Try(wanted.to_vec()))
            .unwrap_or_else(|_| trials::not_run(wanted))
    }
}

impl Drop for Agent<'_> {
    /// Gives the agent a moment to remove its scratch folders, and then ends it.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        if self.supervisor.is_interrupted() {
            let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::TERM);
        }
        ends_within(&mut self.child, TIME_TO_END);
        kill_group(&mut self.child, Duration::from_millis(500));
    }
}
