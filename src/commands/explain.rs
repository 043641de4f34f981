//! `cl-doctor explain`: the pages of checks and of OpenCL's status codes.

use anyhow::bail;
use itertools::Itertools;

use crate::checks::{self, CHECKS};
use crate::model::CheckId;
use crate::report::{Page, Style, Tone};
use crate::tables::{STATUSES, Status};

pub fn explain(topic: Option<&str>, style: &Style) -> anyhow::Result<String> {
    let mut page = Page::new(style);
    let Some(topic) = topic else {
        let width = CHECKS
            .iter()
            .map(|check| check.id.as_str().len())
            .max()
            .unwrap_or(0);
        for check in CHECKS.iter().sorted_by_key(|check| check.id) {
            page.hanging(
                &format!("{:width$}  ", check.id),
                check.headline(),
                Tone::Plain,
            );
        }
        page.blank();
        page.say("`cl-doctor explain ID` shows a check's page. It also takes an error code, such as -11.");
        return Ok(page.finish());
    };
    // A finding's key is its id and its subject.
    let id = topic
        .split(':')
        .next()
        .unwrap_or(topic)
        .to_lowercase()
        .replace('_', "-");
    let text = match (checks::find(&id), Status::find(topic)) {
        (Some(check), _) => format!("# {}: {}", check.id, check.page.trim_start_matches("# ")),
        (_, Some(status)) => {
            let Status {
                code,
                name,
                calls,
                meaning,
                advice,
                ..
            } = status;
            format!(
                "# {name} ({code})\n\n{meaning}\n\nReturned by: {calls}.\n\n## What to try\n\n{advice}"
            )
        }
        _ if topic.parse::<i64>().is_ok() => {
            bail!("{topic} is not a status code that OpenCL or a known extension defines")
        }
        _ => {
            let names = ids().chain(STATUSES.iter().map(|status| status.name.as_str()));
            bail!(
                "there is no check or status called `{topic}`{}",
                suggestion(topic, names)
            );
        }
    };
    for paragraph in text.split("\n\n") {
        let tone = if paragraph.starts_with('#') {
            Tone::Strong
        } else {
            Tone::Plain
        };
        page.blank();
        page.paragraph(
            0,
            &paragraph
                .trim_start_matches('#')
                .split_whitespace()
                .join(" "),
            tone,
        );
    }
    Ok(page.finish())
}

pub fn known_id(text: &str) -> Result<CheckId, String> {
    let unknown = || format!("there is no such check{}", suggestion(text, ids()));
    checks::find(text).map(|check| check.id).ok_or_else(unknown)
}

fn ids() -> impl Iterator<Item = &'static str> {
    CHECKS.iter().map(|check| check.id.as_str()).sorted()
}

fn suggestion<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    let typed: String = typed.to_lowercase().chars().take(80).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&typed, &name).max(
            if typed.len() > 2 && name.contains(&typed) {
                0.6
            } else {
                0.0
            },
        )
    };
    let best = names
        .map(|name| (likeness(name), name))
        .filter(|(score, _)| *score > 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(
        "; `cl-doctor explain` lists the checks".into(),
        |(_, name)| format!("; did you mean {name}?"),
    )
}

/// docs/checks.md
pub fn checks_page() -> String {
    let mut text = String::from(
        "# Checks\n\n`cl-doctor explain ID` prints a check's page. `cl-doctor generate checks` writes this list.\n",
    );

    for folder in CHECKS.iter().map(|check| check.folder).unique() {
        text += &format!("\n## {folder}\n\n| Id | Fault |\n|---|---|\n");
        for check in CHECKS.iter().filter(|check| check.folder == folder) {
            let path = format!(
                "../checks/{folder}/{}.md",
                check.id.as_str().replace('-', "_")
            );
            text += &format!("| [`{}`]({path}) | {} |\n", check.id, check.headline());
        }
    }
    text
}
