//! Turns a message into a finding, with what its pattern captured filled into the rule's words.

use super::programs;
use crate::facts::{Excerpt, Log};
use crate::model::{Finding, Fix, Inventory, Message, Severity};
use crate::tables::{Template, Values};

/// `log` holds the message. `None` if the summary names a value that was not captured.
pub fn finding(machine: &Inventory, log: &Log, message: &Message) -> Option<Finding> {
    let (rule, mut values) = (message.rule, message.values.clone());
    let severity = if rule.is_harmless() {
        Severity::Note
    } else {
        Severity::Error
    };
    let finding = Finding::new(
        severity,
        fill(&rule.subject, &values)?,
        fill(&rule.summary, &values)?,
    )
    .evidence(
        rule.detail
            .iter()
            .filter_map(|detail| fill(detail, &values)),
    );
    let best = programs::best_device(machine).filter(|_| rule.program.is_some());
    if rule.program.is_some() {
        values.extend(programs::indexes(machine, best));
    }
    let as_fix = |template: &Template| {
        let mut fix = fix(log, template, &values)?;
        let has_indexes = template.fix.get("title")?.as_str()?.contains('{');
        fix.notes.extend(
            best.filter(|_| has_indexes)
                .map(|device| format!("That is {device}.")),
        );
        Some(fix)
    };
    let finding = finding.fixes(rule.fixes.iter().filter_map(as_fix));
    Some(finding.fixes(rule.guesses.iter().map(|title| Fix::possible(title, []))))
}

/// `None` if it does not fit what the log shows, or lacks a value.
pub fn fix(log: &Log, template: &Template, values: &Values) -> Option<Fix> {
    let mut table = toml::Value::from(template.fix.clone());
    fill_all(&mut table, values)?;
    let fix: Fix = table.try_into().ok()?;
    // Every action is for Linux.
    let fits_the_system = fix.actions.is_empty() || !log.is_of_another_system();
    (fits_the_system && log.shows(&template.given, &template.not_given)).then_some(fix)
}

/// `None` if the text names a value that is not there.
pub fn fill(text: &str, values: &Values) -> Option<String> {
    let mut parts = text.split('{');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        filled.extend([values.get(name)?.as_str(), rest]);
    }
    Some(filled)
}

fn fill_all(value: &mut toml::Value, values: &Values) -> Option<()> {
    match value {
        toml::Value::String(text) => *text = fill(text, values)?,
        toml::Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| fill_all(item, values))?,
        toml::Value::Table(table) => table
            .iter_mut()
            .try_for_each(|(_, item)| fill_all(item, values))?,
        _ => {}
    }
    Some(())
}

/// The message's line, as evidence.
pub fn quote(message: &Message) -> String {
    let line = &message.excerpt.line;
    line.quote(
        message
            .rule
            .patterns
            .find(&line.text)
            .map(|place| place.start),
    )
}

/// The platform and device under which a line of the log appears.
pub fn attribution(log: &Log, excerpt: &Excerpt) -> Option<String> {
    let platform = log.platform_above(excerpt)?;
    let device = match excerpt.device.and_then(|index| platform.devices.get(index)) {
        Some(device) if !device.name.is_empty() => format!(", device {}", device.name),
        _ => String::new(),
    };
    Some(format!(
        "This appears under the platform {}{device}.",
        platform.name
    ))
}
