//! `--user`: an account, as it is in a terminal, after a login.

use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use rustix::fs::MemfdFlags;
use uzers::os::unix::UserExt;

use super::Parent;
use super::enter::{self, Ids, Place};
use crate::collect::startup;
use crate::facts::{Environment, Facts, os};
use crate::plumbing::ends_within;

const LOGIN_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const TIME_TO_LOG_IN: Duration = Duration::from_secs(10);
/// Parts the variables from whatever a profile prints.
const MARK: &str = "CL_DOCTOR_VARIABLES";

pub(super) fn examine(parent: Parent, name: &str) -> anyhow::Result<Facts> {
    let by_number = || uzers::get_user_by_uid(name.parse().ok()?);
    let account = uzers::get_user_by_name(name)
        .or_else(by_number)
        .with_context(|| format!("there is no account {name}"))?;
    let is_own = Some(account.uid()) == parent.user.uid;
    if !is_own {
        parent.needs_root(&format!("the account {name}"))?;
    }
    let (login, shell) = (os::text(account.name()), os::text(account.shell()));
    let of_login = [
        ("HOME", os::text(account.home_dir())),
        ("USER", login.clone()),
        ("LOGNAME", login),
        ("SHELL", shell.clone()),
        ("PATH", LOGIN_PATH.into()),
    ];
    let mut place = Place {
        variables: of_login
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .collect(),
        ids: (!is_own).then(|| Ids {
            uid: account.uid(),
            gid: account.primary_group_id(),
            groups: groups(&account),
        }),
        login_shell: os::file_name(&shell).ends_with("sh").then_some(shell),
        umask: Some(0o022),
        ..Place::default()
    };
    place
        .variables
        .extend(startup::of_pam(&parent.collector.root));
    let mut agent = enter::start(&parent, &place)?;
    let facts = agent
        .look(&parent.request)
        .with_context(|| format!("cannot look as {name}"))?;
    Ok(parent.conclude(agent, facts))
}

pub fn groups(account: &uzers::User) -> Vec<u32> {
    // uzers pads its list with root's group, so only those that name the account count.
    let is_member = |group: &uzers::Group| {
        uzers::os::unix::GroupExt::members(group)
            .iter()
            .any(|member| member == account.name())
    };
    let listed = account
        .groups()
        .unwrap_or_default()
        .into_iter()
        .filter(|group| group.gid() != 0 || is_member(group));
    listed
        .map(|group| group.gid())
        .chain([account.primary_group_id()])
        .collect()
}

/// Runs the account's shell with `-l` or `-i`, as the account. If that fails or waits, the variables stay.
pub fn after_shell(shell: &str, flag: &str, before: Environment) -> Environment {
    let log_in = || {
        let mut output =
            std::fs::File::from(rustix::fs::memfd_create("variables", MemfdFlags::CLOEXEC).ok()?);
        let mut command = std::process::Command::new(os::native(shell));
        command
            .env_clear()
            .envs(before.native())
            .args([flag, "-c", &format!("echo {MARK}; env -0")])
            .stdin(Stdio::null())
            .stderr(Stdio::null());
        let mut child = command.stdout(output.try_clone().ok()?).spawn().ok()?;
        ends_within(&mut child, TIME_TO_LOG_IN);
        let _ = child.kill();
        let mut bytes = Vec::new();
        output
            .rewind()
            .and_then(|()| output.take(16 << 20).read_to_end(&mut bytes))
            .ok()?;
        let start = memchr::memmem::find(&bytes, format!("{MARK}\n").as_bytes())? + MARK.len() + 1;
        Some(Environment::from_block(&bytes[start..])).filter(|variables| !variables.0.is_empty())
    };
    log_in().unwrap_or(before)
}
