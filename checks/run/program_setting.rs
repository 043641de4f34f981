//! Whether a variable, a setting or an argument of a known program keeps it from using a device.

use crate::advice::messages as advice;
use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("program-setting", Link::ProgramChoice).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    if !machine.may_have_declined() || !machine.works() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for switch in machine.switches_off() {
        findings.push(Finding::error(switch.subject, switch.summary).fix(switch.fix));
    }
    if matches!(machine.stuck(), Some(Stuck::NoDevice)) {
        findings.extend(stale_choices(machine));
    }
    if findings.is_empty()
        && let Some(run) = machine.trace()
    {
        findings = Vec::from_iter(complaint(machine, &run.output));
    }
    findings
        .into_iter()
        .map(|finding| finding.covers([Target::Program]))
        .collect()
}

/// It was offered working devices and took none, with a variable set that picks one.
fn stale_choices(machine: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for program in machine.known_programs() {
        for variable in program
            .variables
            .iter()
            .filter(|variable| variable.does == Effect::Chooses)
        {
            let (name, Some(value)) = (&variable.name, machine.variable(&variable.name)) else {
                continue;
            };
            let summary = format!(
                "{name} is \"{value}\", and {} finds no such device.",
                program.name
            );
            let fix = match &variable.for_cpu {
                Some(cpu) if !machine.usable_devices().any(Device::is_gpu) => Fix::likely(
                    format!("Set {name} to the CPU, since there is no GPU"),
                    [Action::set(name, cpu)],
                ),
                _ => Fix::unset(name),
            };
            findings.push(
                Finding::error(name, summary)
                    .evidence([programs::passing(machine.usable_devices())])
                    .fix(fix),
            );
        }
    }
    findings
}

/// A finding from what a known program printed about its own options.
fn complaint(machine: &Inventory, output: &Log) -> Option<Finding> {
    let programs = machine.known_programs();
    let is_its_own = |message: &Message| {
        programs
            .iter()
            .any(|program| message.rule.program.as_ref() == Some(&program.name))
    };
    let message = messages(output).into_iter().find(is_its_own)?;
    Some(advice::finding(machine, output, &message)?.evidence([advice::quote(&message)]))
}
