//! Runs the user's shell as a login and as a terminal, to see where variables are really set.

use std::collections::BTreeMap;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use itertools::Itertools;
use rustix::process::{Pid, Signal};

use super::{Collector, Root, profiles, sandbox};
use crate::facts::{Environment, ProfileLine, Session, Shell, Startup, os};
use crate::plumbing::{ends_within, temporary_folders};
use crate::tables::{VARIABLES, Wildcards};

const DEADLINE: Duration = Duration::from_secs(10);
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// The variables that a login gets from whatever starts it, and that profiles test for.
const INHERITED: [&str; 9] = [
    "LANG",
    "LC_*",
    "*DISPLAY",
    "SSH_*",
    "TERM",
    "XDG_CONFIG_HOME",
    "XDG_CURRENT_DESKTOP",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_*",
];

impl Collector {
    /// The variables with which a new login starts, before its shell has read anything.
    pub fn login_environment(&self) -> Environment {
        let (root, user) = (&self.root, self.user());
        let inherited = Wildcards::from(INHERITED.map(String::from).to_vec());
        let mut variables = self.environment.0.clone();
        variables.retain(|name, _| inherited.matches(name));
        variables.insert("PATH".into(), USUAL_PATH.into());
        // A container's own variables reach every process in it.
        if sandbox::container(self).is_some() {
            variables.extend(
                Environment::from_block(&root.bytes("/proc/1/environ").unwrap_or_default()).0,
            );
        }
        variables.extend(of_pam(root));
        let (name, home) = (
            user.sudo_user.as_ref().unwrap_or(&user.name),
            user.own_home().unwrap_or("/"),
        );
        // Where ~/.zshenv sets ZDOTDIR, zsh must start without it to read that file.
        let sets_itself = root.text(&os::join(home, ".zshenv")).contains("ZDOTDIR");
        let folder = self.environment.get("ZDOTDIR").filter(|_| !sets_itself);
        let shell = self.login_shell();
        let own = [
            ("HOME", home),
            ("USER", name),
            ("LOGNAME", name),
            ("SHELL", &shell),
        ];
        let own = own
            .into_iter()
            .chain(folder.map(|folder| ("ZDOTDIR", folder)));
        variables.extend(own.map(|(name, value)| (name.into(), value.into())));
        Environment(variables)
    }

    pub fn startup(&self) -> Startup {
        let Some((login, mut variables)) = self.session(true, &self.login_environment()) else {
            return Startup::default();
        };
        variables.0.retain(|name, _| !VARIABLES.is_recorded(name));
        Startup {
            login: Some(login),
            terminal: self
                .session(false, &variables)
                .map(|(terminal, _)| terminal),
        }
    }

    /// Runs the shell's start-up files, and returns what they set, with all the variables at their end.
    fn session(&self, is_login: bool, start: &Environment) -> Option<(Session, Environment)> {
        let (root, user, program) = (&self.root, self.user(), self.login_shell());
        let shell: Shell = os::file_name(&program).parse().ok()?;
        let scratch = temporary_folders().next()?;
        let folder = os::text(scratch.path());
        let names = self
            .environment
            .recorded()
            .into_keys()
            .filter(|name| is_plain_name(name));

        let mut command = Command::new(os::native(&program));
        let (flag, session) = if is_login {
            ("-l", "login")
        } else {
            ("-i", "terminal")
        };
        match shell {
            Shell::Bash => command.args([
                "--noprofile",
                "--norc",
                flag,
                "-c",
                include_str!("trace.bash"),
                "bash",
                session,
            ]),
            Shell::Zsh => {
                command.args(["-f", flag, "-c", include_str!("trace.zsh"), "zsh", session])
            }
            // fish reads config.fish last in every session, so a line at its end always holds.
            Shell::Fish => command.args([flag, "-c", "/usr/bin/env -0 >$argv[1]/variables"]),
        };
        command.arg(scratch.path()).args(names);
        command
            .env_clear()
            .envs(start.native())
            .env("HISTFILE", "/dev/null");
        let home = root.inspect(user.own_home()?);
        // Under sudo the files are the caller's, and root must not run them.
        if let Some(uid) = user.sudo_uid.filter(|_| user.sudo_user.is_some()) {
            chown(scratch.path(), Some(uid), None).ok()?;
            command.uid(uid).gid(home.gid);
        } else if user.sudo_user.is_some() || user.is_root() && home.uid != 0 {
            return None;
        }
        run(command.current_dir(os::native(&home.path)))?;

        let read = |name| root.bytes(&os::join(&folder, name));
        let ended_with = Environment::from_block(&read("variables")?);
        let file = match (shell, is_login) {
            (Shell::Zsh, _) => {
                let folder = ended_with.get("CL_DOCTOR_ZDOTDIR")?;
                let last = os::join(folder, ".zlogin");
                let name = if is_login { ".zprofile" } else { ".zshrc" };
                let path = if is_login && root.exists(&last) {
                    last
                } else {
                    os::join(folder, name)
                };
                profiles::writable(root, user, &path)
            }
            (Shell::Bash, false) => {
                profiles::writable(root, user, &os::join(&home.path, ".bashrc"))
            }
            _ => user.profile.clone(),
        };
        let session = Session {
            file,
            variables: ended_with.recorded(),
            setters: self.setters(&read("changes").unwrap_or_default(), &ended_with),
            changes_limits: read("limits-before") != read("limits-after"),
        };
        Some((session, ended_with))
    }

    /// Each change is its place, the variable and its new value. A place is `LINE FUNCTION FILE`.
    fn setters(
        &self,
        changes: &[u8],
        ended_with: &Environment,
    ) -> BTreeMap<String, Vec<ProfileLine>> {
        let (mut setters, mut values) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        let fields = changes.split(|byte| *byte == 0).map(stfu8::encode_u8);
        for (place, name, value) in fields.tuples() {
            let before = values
                .insert(name.clone(), value.clone())
                .unwrap_or_default();
            let Some((number, within, file)) = place.splitn(3, ' ').collect_tuple() else {
                continue;
            };
            let Some(number) = number.parse().ok().filter(|_| file.starts_with('/')) else {
                continue;
            };
            let lines = profiles::lines_in(self, file, &name);
            let as_read = lines.into_iter().find(|line| line.line == number);
            let mut line = as_read.unwrap_or(ProfileLine {
                file: file.into(),
                line: number,
                ..ProfileLine::default()
            });
            // A function may be called at other times too.
            line.statement.take_if(|_| within != "source");
            let added = os::entries(&name, &value)
                .filter(|entry| !entry.is_empty() && !os::entries(&name, &before).contains(entry));
            line.entries = added
                .filter(|_| name.starts_with("LD_") && !VARIABLES.is_secret(&name))
                .map(String::from)
                .collect();
            setters.entry(name).or_default().push(line);
        }
        // A profile can take the trap over, and later changes are then not seen.
        setters.retain(|name, _| values.get(name).map(String::as_str) == ended_with.get(name));
        setters
    }
}

fn is_plain_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The variables of /etc/environment, which pam_env gives to every login.
pub fn of_pam(root: &Root) -> Vec<(String, String)> {
    let assignment = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        is_plain_name(name).then(|| (name.into(), os::text(value.trim_matches(['"', '\'']))))
    };
    root.text("/etc/environment")
        .lines()
        .filter_map(assignment)
        .collect()
}

/// With no terminal, so that a profile can neither ask anything nor take the keyboard.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: setsid is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}

fn run(command: &mut Command) -> Option<()> {
    let quiet = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = detach(quiet).spawn().ok()?;
    ends_within(&mut child, DEADLINE);
    let _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait().ok().map(drop)
}
