//! Brings the facts of an older report up to date, as JSON, so that the types inside are free to
//! change. To rename, retype or remove a field: raise `FACTS_VERSION`, and add a step here.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::facts::Clue;
use crate::plumbing::regex;

/// Reports that have no `facts_version` are of version 1.
pub const FACTS_VERSION: u64 = 2;

pub fn migrate(facts: &mut Value, version: u64) {
    if version < 2 {
        to_version_2(facts);
    }
}

fn to_version_2(facts: &mut Value) {
    rename(facts, "", "probing", "runs_drivers");
    rename(facts, "", "standpoint", "context");
    rename(facts, "/context", "typist", "caller");
    rename(facts, "", "watched", "trace");
    rename(facts, "/trace/processes/*", "circumstances", "restrictions");
    for view in [
        "/view",
        "/environment_view",
        "/answers/first_try",
        "/answers/trials/*/view",
        "/trace/shell_view",
    ] {
        rename(facts, view, "circumstances", "restrictions");
        each(facts, &format!("{view}/probe"), &mut |probe| {
            join(probe, "user_kernel", "more_kernels", "kernels");
            for run in ["/together", "/alone/*"] {
                each(
                    probe,
                    &format!("{run}/platforms/*/devices/*"),
                    &mut |device| join(device, "user_kernel", "more_builds", "builds"),
                );
            }
        });
    }

    // The first release knew one limit, `ulimit -v`. It kept that apart, and had a trial of its own for it.
    let limit = facts.pointer_mut("/system/memory_limit").map(Value::take);
    if let Some(limit @ Value::Object(_)) = limit
        && let Some(Value::Object(view)) = facts.get_mut("view")
    {
        view.insert(
            "restrictions".into(),
            json!({"limits": {"address_space": limit}}),
        );
    }
    let hard = facts
        .pointer("/view/restrictions/limits/address_space/hard")
        .cloned();
    each(facts, "/answers/trials/*/changes/*", &mut |change| {
        if change == "raise_memory_limit" {
            *change = json!({"set_limit": {"resource": "address_space", "soft": hard}});
        }
    });

    for log in ["/log", "/trace/output"] {
        each(facts, log, &mut log_to_version_2);
    }
    if facts.get("redacted") == Some(&json!(true)) {
        renumber_placeholders(facts);
    }
}

/// An excerpt used to carry the lines after it, which become excerpts themselves. Clues that were
/// guessed from a poster's sentences are no longer drawn.
fn log_to_version_2(log: &mut Value) {
    let mut take = |pointer| match log.pointer_mut(pointer).map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    };
    let (excerpts, clues, clue_lines) = (take("/excerpts"), take("/clues"), take("/clue_lines"));
    let following = excerpts.iter().flat_map(|excerpt| {
        let number = excerpt.pointer("/line/number").and_then(Value::as_u64).unwrap_or(0);
        let texts = excerpt["following"].as_array().into_iter().flatten();
        texts.zip(1..).map(move |(text, step)| json!({"line": {"number": number.saturating_add(step), "text": text}}))
    });
    let all = excerpts
        .iter()
        .cloned()
        .chain(following)
        .unique_by(|excerpt| excerpt["line"]["text"].to_string())
        .collect_vec();
    let kept = clues
        .iter()
        .positions(|clue| Clue::deserialize(clue).is_ok());
    let of_kept = |list: &[Value]| {
        kept.clone()
            .filter_map(|at| list.get(at).cloned())
            .collect()
    };
    if let Value::Object(log) = log {
        log.insert("excerpts".into(), all.into());
        log.insert("clues".into(), of_kept(&clues));
        log.insert("clue_lines".into(), of_kept(&clue_lines));
    }
}

/// Visits the values at a JSON pointer, in which `*` stands for every item of an array or object.
fn each(value: &mut Value, pointer: &str, visit: &mut dyn FnMut(&mut Value)) {
    let Some((array, rest)) = pointer.split_once("/*") else {
        return value.pointer_mut(pointer).into_iter().for_each(visit);
    };
    match value.pointer_mut(array) {
        Some(Value::Array(items)) => items.iter_mut().for_each(|item| each(item, rest, visit)),
        Some(Value::Object(items)) => items.values_mut().for_each(|item| each(item, rest, visit)),
        _ => {}
    }
}

/// Makes one list of a field for the first item and a field for the others.
fn join(holder: &mut Value, first: &str, others: &str, all: &str) {
    let Value::Object(fields) = holder else {
        return;
    };
    let first = fields.remove(first).filter(|first| !first.is_null());
    let others = fields
        .remove(others)
        .and_then(|others| others.as_array().cloned());
    fields.insert(
        all.into(),
        first
            .into_iter()
            .chain(others.unwrap_or_default())
            .collect(),
    );
}

fn rename(facts: &mut Value, holder: &str, old: &str, new: &str) {
    each(facts, holder, &mut |holder| {
        if let Value::Object(fields) = holder
            && let Some(value) = fields.remove(old)
        {
            fields.insert(new.into(), value);
        }
    });
}

/// The first release hid a serial number as SERIAL1, and another person as other1. Both become
/// names, with numbers that no other name has.
fn renumber_placeholders(value: &mut Value) {
    static OLD: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\b(?:SERIAL(\d*)|other(\d+))\b"));
    let renumbered = |text: &str| {
        let name = |old: &Captures| match old.get(1) {
            Some(number) => format!("NAME100{}", number.as_str()),
            None => format!("NAME200{}", &old[2]),
        };
        OLD.replace_all(text, name).into_owned()
    };
    match value {
        Value::String(text) => *text = renumbered(text),
        Value::Array(items) => items.iter_mut().for_each(renumber_placeholders),
        Value::Object(fields) => {
            fields.values_mut().for_each(renumber_placeholders);
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, value)| (renumbered(&key), value))
                .collect();
        }
        _ => {}
    }
}
