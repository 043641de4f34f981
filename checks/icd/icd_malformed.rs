//! Whether an ICD file is empty, or has stray bytes that this loader takes for part of the name.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-malformed", Link::IcdText).rule(EachSilentIcd(check));

const MAX_QUOTED_CHARS: usize = 120;

fn check(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let path = icd.path();
    let content = icd.content.as_deref().filter(|_| !icd.is_well_formed())?;
    let Some(linked) = &icd.library else {
        return Some(nameless(machine, icd, content));
    };
    // If the library is gone too, the fix for that rewrites the file anyway.
    let library = linked.lookup.chosen.as_ref()?;
    let flaw = flaw(&os::bytes(content));
    let summary = format!("{path} has {flaw}, so the loader cannot find the driver.");
    let quoted: String = content.chars().take(MAX_QUOTED_CHARS).collect();
    let finding = Finding::warning(path, summary).evidence([format!(
        "Its text, with hidden characters shown, is: \"{quoted}\""
    )]);
    if machine.view.is_registered(library) {
        return Some(finding.fix(disable(machine, icd)));
    }
    let title = format!("Rewrite {} as one clean line", icds::label(icd));
    let fix = Fix::likely(title, [Action::write(path, &linked.lookup.name)]);
    Some(finding.fix(fix).covers([Target::of(icd)]))
}

fn nameless(machine: &Inventory, icd: &Icd, content: &str) -> Finding {
    let path = icd.path();
    let is_library = os::bytes(content).starts_with(b"\x7fELF");
    let state = if is_library {
        "a library, or a hard link to one"
    } else {
        "empty"
    };
    let mut finding = Finding::warning(path, format!("{path} is {state}: it points to no driver."));
    // Given an empty name, NVIDIA's loader opens the program, finds itself there, and waits for
    // itself.
    if machine.is_stopped_by(icd) {
        finding.covers.extend([Target::of(icd), Target::Everything]);
    }
    let rewrite = icds::rewrite_by_file_name(machine, icd);
    if let Some(repair) = rewrite.or_else(|| packages::reinstall_owner(machine, &[path])) {
        finding = finding.fix(repair).covers([Target::of(icd)]);
    }
    finding.fix(disable(machine, icd))
}

fn disable(machine: &Inventory, icd: &Icd) -> Fix {
    let kind = if machine.is_stopped_by(icd) {
        FixKind::Repair
    } else {
        FixKind::Cleanup
    };
    icds::disable(icd, kind)
}

fn flaw(content: &[u8]) -> &'static str {
    let text = content.strip_suffix(b"\n").unwrap_or(content);
    match content {
        [0x7f, b'E', b'L', b'F', ..] => "the library's contents in place of its name",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16 text with a byte order mark (BOM)",
        [0xef, 0xbb, 0xbf, ..] => "a byte order mark (BOM)",
        _ if content.contains(&b'\r') => "a Windows line ending (CRLF)",
        _ if content.contains(&b'#') => "a comment",
        _ if content.contains(&b'"') || content.contains(&b'\'') => "quotes around the name",
        _ if text.starts_with(b"\n") || text.ends_with(b"\n") => "a blank line",
        _ if text.contains(&b'\n') => "more than one line",
        _ => "stray white space",
    }
}
