//! Sentences that several formats share.

use itertools::Itertools;

use crate::diagnosis::requirements::Fulfilment;
use crate::diagnosis::{Diagnosis, RankedFix, Reported, Scope, Verdict};
use crate::facts::{Facts, Loader, Source};
use crate::model::{Device, Reach, Severity, loader_fit};
use crate::repair;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub const KEEP: &str = "To make it last after you log out:";
pub const UNDO: &str = "To undo it:";

pub fn more(left_out: usize) -> String {
    format!("... and {left_out} more. Add -v to see all.")
}

/// The command that sees what this diagnosis could not.
pub fn next_look(diagnosis: &Diagnosis) -> Option<String> {
    if diagnosis.gates.scope == Scope::Devices {
        return (diagnosis.verdict != Verdict::Healthy)
            .then(|| "To see why, and what to do: cl-doctor".into());
    }
    if diagnosis.machine.context().is_some() {
        return look_at_unit(diagnosis);
    }
    run_it(diagnosis).or_else(|| look_at_unit(diagnosis))
}

fn look_at_unit(diagnosis: &Diagnosis) -> Option<String> {
    let machine = &diagnosis.machine;
    let (name, why) = match (machine.unit(), diagnosis.verdict == Verdict::Healthy) {
        _ if machine.unit_on_trial().is_some() || machine.trace().is_some() => return None,
        (Some(unit), _) if machine.context().is_some() => (
            &unit.name,
            "This did not have the service's device rules and filters. To test with them",
        ),
        (Some(unit), false) if machine.is_sandboxed_service() => (
            &unit.name,
            "This ran inside a service's sandbox. To search its settings, from outside",
        ),
        (None, true)
            if machine
                .running_process()
                .is_some_and(|process| process.has_own_root) =>
        {
            return Some("This did not have the process's device rules and filters. To test with them, run cl-doctor inside its sandbox.".into());
        }
        (_, true) => (
            machine.system.known_units.first()?,
            "A service may see it differently. To check",
        ),
        _ => return None,
    };
    let sudo = if machine.caller().is_root || machine.unit().is_some_and(|unit| unit.is_users) {
        ""
    } else {
        "sudo "
    };
    Some(format!(
        "{why}: {sudo}cl-doctor --unit {}",
        repair::quote(name, machine.caller().shell, false)
    ))
}

/// Files cannot show what a program does with the devices that it gets.
fn run_it(diagnosis: &Diagnosis) -> Option<String> {
    let facts = diagnosis.machine.facts;
    let program = facts
        .program
        .as_ref()
        .filter(|_| facts.trace.is_none() && facts.source == Source::Machine)?;
    let path = program.script.as_ref().unwrap_or(&program.path);
    if !matches!(diagnosis.verdict, Verdict::Healthy | Verdict::Unknown) || path.contains(".so") {
        return None;
    }
    let word = repair::quote(path, facts.system.user.shell, facts.redacted);
    Some(format!(
        "The program itself was not run. To watch it use OpenCL: cl-doctor run -- {word}"
    ))
}

/// How `--kernel` fared.
pub fn user_kernels(diagnosis: &Diagnosis) -> Vec<String> {
    let machine = &diagnosis.machine;
    let paths = machine
        .view
        .probe
        .iter()
        .filter(|_| machine.trace().is_none())
        .flat_map(|probe| &probe.kernels);
    let sentence = |(position, path): (usize, &String)| {
        let builds = machine
            .devices
            .iter()
            .filter_map(|device| device.info.builds.get(position))
            .collect_vec();
        let built = builds
            .iter()
            .filter(|outcome| outcome.failure().is_none())
            .count();
        match builds.len() {
            0 if machine.works() => {
                format!("{path} was not built: an earlier kernel took the compiler down.")
            }
            0 => format!(
                "{path} was not built: the install is broken, so this says nothing about the kernel."
            ),
            tried => format!(
                "{path} builds on {built} of {}.",
                count(tried, "working device")
            ),
        }
    };
    paths.enumerate().map(sentence).collect()
}

/// The program, and the system that it looked at.
pub fn heading(facts: &Facts) -> Vec<String> {
    let system = &facts.system;
    let parts = [
        concat!("cl-doctor ", env!("CARGO_PKG_VERSION")).into(),
        if facts.source == Source::Log {
            "pasted log".into()
        } else {
            system.distribution.name.clone()
        },
        if system.kernel.is_empty() {
            String::new()
        } else {
            format!("Linux {}", system.kernel)
        },
        system.architecture.clone(),
        system
            .container
            .map(|container| container.to_string())
            .unwrap_or_default(),
        if system.wsl {
            "WSL".into()
        } else {
            String::new()
        },
        system
            .image_folder
            .iter()
            .map(|folder| format!("image {folder}"))
            .collect(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect()
}

pub fn loader(loader: &Loader) -> String {
    let Some((library, traits)) = loader.in_use() else {
        return loader
            .linked
            .lookup
            .obstacle()
            .map_or("none".into(), |file| {
                format!("none: {} is {}", file.path, file.state)
            });
    };
    let release = traits
        .release
        .iter()
        .map(|release| format!(" {release}"))
        .join("");
    let version = loader_fit::opencl_version(traits)
        .map(|version| format!(", OpenCL {version}"))
        .unwrap_or_default();
    format!("{}{release}{version}  {library}", traits.family)
}

pub fn labels(fix: &RankedFix, reach: Option<Reach>) -> Vec<String> {
    [fix.confidence.to_string()]
        .into_iter()
        .chain(
            reach
                .filter(|_| !fix.bash.commands.is_empty())
                .map(|reach| format!("affects {reach}")),
        )
        .chain(fix.afterwards.map(|afterwards| afterwards.to_string()))
        .collect()
}

pub fn result(device: &Device) -> String {
    match (device.info.failure(), &device.info.test) {
        (Some(failure), _) => format!("fails while {}", failure.stage),
        (None, None) => "not run".into(),
        _ if device.usable => "works".into(),
        _ => "passes its test, but programs cannot use it".into(),
    }
}

pub fn requirement(diagnosis: &Diagnosis, fulfilment: &Fulfilment) -> String {
    let Fulfilment { text, found, .. } = fulfilment;
    if fulfilment.met {
        let basis = if fulfilment.untested {
            ", by what the driver claims: the report holds no test"
        } else {
            ""
        };
        return format!(
            "Requirement {text} is met by {}{basis}.",
            count(*found, "device")
        );
    }
    format!(
        "Requirement {text} is not met. {} Fix: {}.",
        fulfilment.shortfall().join(" "),
        requirement_fix(diagnosis, fulfilment)
    )
}

pub fn requirement_fix(diagnosis: &Diagnosis, fulfilment: &Fulfilment) -> String {
    let own = diagnosis.fixes.iter().find(|fix| {
        diagnosis
            .findings_of(fix)
            .any(|finding| fulfilment.is_subject_of(finding))
    });
    let first = diagnosis.fixes.iter().find(|fix| {
        fix.severity > Severity::Note
            && diagnosis
                .findings_of(fix)
                .all(|finding| !finding.check.judges_requirements)
    });
    own.or(first).map_or(
        "Run the job on a machine that has such a device".into(),
        |fix| fix.title.clone(),
    )
}

/// A finding with its evidence and its fix, for formats that keep them together.
pub fn details(diagnosis: &Diagnosis, finding: &Reported) -> Vec<String> {
    let fixes = diagnosis
        .fixes
        .iter()
        .filter(|fix| fix.resolves.contains(&finding.key()));
    let fixes = fixes.flat_map(|fix| {
        [format!(
            "Fix ({}): {}",
            labels(fix, fix.reach).join(", "),
            fix.title
        )]
        .into_iter()
        .chain(fix.bash.commands.clone())
    });
    [finding.summary.clone()]
        .into_iter()
        .chain(finding.evidence.clone())
        .chain(fixes)
        .collect()
}
