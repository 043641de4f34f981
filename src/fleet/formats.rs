//! A fleet on one screen, and as JSON, Markdown and JUnit.

use itertools::Itertools;
use serde_json::json;

use super::groups::{Drift, Fleet, Group};
use super::hostlist;
use crate::diagnosis::{RankedFix, Verdict};
use crate::report::junit::{self, State, TestCase};
use crate::report::{Block, Markup, Page, Style, Tone, Verbosity, json, shorten, wording};

const MAX_DRIFT: usize = 8;
const MAX_FIXES: usize = 2;
/// Nobody pastes the list of the sound nodes.
const MAX_SOUND_NAMES: usize = 80;

fn summary(fleet: &Fleet) -> String {
    let groups = fleet.groups();
    let failing = groups.iter().filter(|group| !group.passed).collect_vec();
    let total =
        groups.iter().map(|group| group.nodes.len()).sum::<usize>() + fleet.unreadable.len();
    let (failed, unreadable) = (
        failing.iter().map(|group| group.nodes.len()).sum::<usize>(),
        fleet.unreadable.len(),
    );
    let unprobed: usize = groups
        .iter()
        .filter(|group| group.passed && group.verdict == Verdict::Unknown)
        .map(|group| group.nodes.len())
        .sum();
    let mut parts = vec![format!("{} passed", total - failed - unreadable - unprobed)];
    parts.extend((unprobed > 0).then(|| format!("{unprobed} not probed")));
    parts.extend((failed > 0).then(|| {
        format!(
            "{failed} failed, by {}",
            wording::count(failing.len(), "cause")
        )
    }));
    parts.extend((unreadable > 0).then(|| format!("{unreadable} unreadable")));
    format!("{}: {}.", wording::count(total, "node"), parts.join("; "))
}

fn heading(group: &Group) -> String {
    let gate = match (group.passed, group.verdict == Verdict::Healthy) {
        (false, true) => ", and failing a gate",
        (true, false) => ", and passing",
        _ => "",
    };
    let cause = group.cause.iter().map(|id| format!(": {id}")).join("");
    format!(
        "{} {}{gate}{cause}",
        wording::count(group.nodes.len(), "node"),
        group.verdict
    )
}

fn nodes(group: &Group, verbose: bool) -> String {
    shorten(
        &hostlist::compress(&group.nodes),
        if verbose || group.cause.is_some() || !group.passed {
            usize::MAX
        } else {
            MAX_SOUND_NAMES
        },
    )
}

fn fix_line(fix: &RankedFix) -> String {
    format!(
        "Fix: {} ({})",
        fix.title,
        wording::labels(fix, fix.reach).join(", ")
    )
}

fn drift_line(drift: &Drift) -> String {
    format!(
        "{} {}, where {} like it have {}: {}",
        drift.of,
        drift.value,
        drift.usual_count,
        drift.usual,
        hostlist::compress(&drift.nodes)
    )
}

fn drift_lines(fleet: &Fleet, verbose: bool) -> Vec<String> {
    let mut lines = fleet.drift().iter().map(drift_line).collect_vec();
    if !verbose && lines.len() > MAX_DRIFT {
        let left_out = lines.drain(MAX_DRIFT..).count();
        lines.push(wording::more(left_out));
    }
    lines
}

fn unreadable_lines(fleet: &Fleet) -> Vec<String> {
    let by_reason = fleet
        .unreadable
        .iter()
        .map(|(name, reason)| (reason, name))
        .into_group_map();
    by_reason
        .into_iter()
        .sorted()
        .map(|(reason, names)| format!("{}: {reason}", hostlist::compress(names)))
        .collect()
}

pub fn text(fleet: &Fleet, style: &Style) -> String {
    let (mut page, verbose) = (Page::new(style), style.verbosity == Verbosity::Verbose);
    page.paragraph(
        0,
        &summary(fleet),
        if fleet.passes() {
            Tone::Good
        } else {
            Tone::Bad
        },
    );
    if style.verbosity == Verbosity::Quiet {
        return page.finish();
    }
    for group in fleet.groups() {
        page.blank();
        page.paragraph(
            0,
            &heading(group),
            if group.passed {
                Tone::Strong
            } else {
                Tone::Bad
            },
        );
        page.line(&format!("  {}", page.printable(&nodes(group, verbose))));
        if group.cause.is_some() {
            page.paragraph(2, &group.summary, Tone::Plain);
        }
        for fix in group
            .fixes
            .iter()
            .take(if verbose { usize::MAX } else { MAX_FIXES })
        {
            page.paragraph(2, &fix_line(fix), Tone::Strong);
            for command in &fix.bash.commands {
                page.command(6, command);
            }
            for note in fix
                .notes
                .iter()
                .filter(|_| verbose || fix.bash.commands.is_empty())
            {
                page.paragraph(2, note, Tone::Plain);
            }
        }
    }
    for (title, lines) in [
        ("Unreadable", unreadable_lines(fleet)),
        (
            "Drift among the nodes that pass",
            drift_lines(fleet, verbose),
        ),
    ] {
        if !lines.is_empty() {
            page.blank();
            page.paragraph(0, title, Tone::Caution);
            lines
                .iter()
                .for_each(|line| page.paragraph(2, line, Tone::Plain));
        }
    }
    page.finish()
}

pub fn markdown(fleet: &Fleet, verbose: bool) -> String {
    let mut blocks = vec![Block::Heading(summary(fleet))];
    for group in fleet.groups() {
        blocks.extend([
            Block::Heading(heading(group)),
            Block::Code(vec![nodes(group, verbose)]),
        ]);
        blocks.extend(group.cause.map(|_| Block::Paragraph(group.summary.clone())));
        for fix in &group.fixes {
            blocks.push(Block::Paragraph(fix_line(fix)));
            blocks.extend(
                (!fix.bash.commands.is_empty()).then(|| Block::Code(fix.bash.commands.clone())),
            );
        }
    }
    for (title, lines) in [
        ("Unreadable", unreadable_lines(fleet)),
        (
            "Drift among the nodes that pass",
            drift_lines(fleet, verbose),
        ),
    ] {
        if !lines.is_empty() {
            blocks.extend([Block::Heading(title.into()), Block::Code(lines)]);
        }
    }
    Markup::Markdown.write(&blocks)
}

pub fn json(fleet: &Fleet) -> anyhow::Result<String> {
    let group = |group: &&Group| {
        json!({
            "verdict": group.verdict, "passed": group.passed, "cause": group.cause.map(|id| id.as_str()), "summary": group.summary,
            "nodes": group.nodes, "range": hostlist::compress(&group.nodes), "fixes": group.fixes.iter().map(json::json_fix).collect_vec(),
        })
    };
    let drift = |drift: &Drift| json!({"of": drift.of, "value": drift.value, "usual": drift.usual, "nodes": drift.nodes});
    json::to_text(&json!({
        "schema": json::SCHEMA, "passed": fleet.passes(), "summary": summary(fleet),
        "unreadable": fleet.unreadable.iter().map(|(name, _)| name).collect_vec(),
        "groups": fleet.groups().iter().map(group).collect_vec(),
        "drift": fleet.drift().iter().map(drift).collect_vec(),
    }))
}

/// A case for each node.
pub fn junit(fleet: &Fleet) -> anyhow::Result<String> {
    let mut cases = Vec::new();
    let case = |name: &String, passed, lines| TestCase {
        class: "node",
        name: name.clone(),
        state: if passed { State::Passed } else { State::Failed },
        lines,
    };
    for group in fleet.groups() {
        let fix = group
            .fixes
            .iter()
            .take(1)
            .flat_map(|fix| [fix_line(fix)].into_iter().chain(fix.bash.commands.clone()));
        let lines = [format!("{}: {}", group.verdict, group.summary)]
            .into_iter()
            .chain(fix)
            .collect_vec();
        cases.extend(
            group
                .nodes
                .iter()
                .map(|name| case(name, group.passed, lines.clone())),
        );
    }
    cases.extend(
        fleet
            .unreadable
            .iter()
            .map(|(name, reason)| case(name, false, vec![format!("Unreadable: {reason}")])),
    );
    junit::write(&cases)
}
