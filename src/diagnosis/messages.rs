//! Findings from what a driver printed in a probe, and from what a watched program printed.

use super::Reported;
use super::engine::Origin;
use crate::advice::messages::{finding, quote};
use crate::checks::find;
use crate::facts::Log;
use crate::model::{Inventory, Link, Message, Role, Search, Severity, Target, messages};
use crate::tables::Runtime;

pub fn findings(machine: &Inventory, role: Role, search: &Search) -> Vec<Reported> {
    let in_output = || in_output(machine, search);
    match role {
        Role::Premise if machine.has_failed_to_build() => Vec::from_iter(in_output()),
        Role::SuspectedCause => in_probe(machine, search)
            .into_iter()
            .chain(in_output())
            .collect(),
        _ => Vec::new(),
    }
}

fn depth(message: &Message) -> (Role, Origin) {
    (
        Role::SuspectedCause,
        Origin::Message(u8::MAX - message.rule.priority),
    )
}

/// What a watched program printed, if nothing that was seen explains its failure.
fn in_output(machine: &Inventory, search: &Search) -> Option<Reported> {
    let trace = machine
        .trace()
        .filter(|_| search.is_unexplained(&Target::Program) || machine.has_failed_to_build())?;
    // Programs try several names for the loader, and print each miss.
    let has_loader = trace
        .watched_process()
        .is_some_and(|process| process.has_called);
    let is_telling = |message: &&Message| {
        message.rule.names_a_cause()
            && message.rule.program.is_none()
            && !trace.output.went_on_after(&message.excerpt.line)
    };
    messages(&trace.output)
        .iter()
        .filter(is_telling)
        .find_map(|message| {
            let check = find(&message.rule.check)
                .filter(|check| !has_loader || check.link > Link::BareName)?;
            let finding = finding(machine, &trace.output, message)?
                .evidence([quote(message)])
                .covers([Target::Program])
                .explained_by([Target::Everything, Target::Program]);
            Some(Reported {
                check,
                finding,
                depth: depth(message),
            })
        })
}

/// Findings from what the drivers printed, for the drivers whose symptoms are still unexplained.
fn in_probe(machine: &Inventory, search: &Search) -> Vec<Reported> {
    let of_driver = |icd| {
        let mut message = machine.message_from(icd)?;
        // A fix may disable the driver only if another would be left.
        let has_another = machine
            .usable_devices()
            .any(|device| device.icd.is_some_and(|other| other != icd));
        if has_another && icd.variable.is_none() {
            message.values.insert("icd".into(), icd.path().into());
        }
        let mut finding = finding(machine, &Log::default(), &message)?;
        // The machine's own facts give commands where the rule can only name a runtime.
        if icd.is_of(Runtime::Clover)
            && message.rule.runtime == Some(Runtime::Clover)
            && machine.gpus.iter().any(|gpu| gpu.icds.contains(&icd))
        {
            finding.fixes.clear();
        }
        (finding.severity, finding.subject) = (Severity::Warning, icd.path().into());
        let finding = finding
            .covers([Target::of(icd)])
            .explained_by([Target::of(icd)])
            .informative();
        Some(Reported {
            check: find(&message.rule.check)?,
            finding,
            depth: depth(&message),
        })
    };
    search.suspect_icds().filter_map(of_driver).collect()
}
