use super::naming;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Finding, Fix, FixKind, Target};
use crate::facts::{Icd, os};

pub fn run(case: &Case) -> Vec<Finding> {
    let malformed = case.silent_icds().filter(|icd| icd.content.is_some() && !icd.is_well_formed());
    malformed.filter_map(|icd| finding(case, icd)).collect()
}

fn finding(case: &Case, icd: &Icd) -> Option<Finding> {
    let (path, content) = (icd.path(), icd.content.as_deref()?);
    // Given an empty name, NVIDIA's loader opens the program, finds itself there, and waits for itself.
    let stalls = case.is_stopped_by(icd);
    let cleanup = remedies::disable(case, icd, if stalls { FixKind::Repair } else { FixKind::Cleanup });
    let stalled = [Target::of(icd), Target::Everything].into_iter().filter(|_| stalls);
    let Some(linked) = &icd.library else {
        let repair = naming::by_file_name(case, icd).or_else(|| remedies::reinstall_owner(case, &[path]));
        let finding = Finding::warning(path, format!("{path} is empty: it names no driver.")).covers(stalled);
        return Some(finding.covers(repair.as_ref().map(|_| Target::of(icd))).fixes(repair).fix(cleanup));
    };
    // If the library is gone too, that finding's fix rewrites the file anyway.
    let library = linked.lookup.chosen.as_ref()?;
    let finding = Finding::warning(
        path,
        format!("{path} has {}, so this loader looks for the wrong name.", flaw(&os::bytes(content))),
    )
    .evidence([format!("It holds: \"{}\"", content.chars().take(120).collect::<String>())]);
    if naming::is_registered(case, library) {
        return Some(finding.fix(cleanup));
    }
    let fix = Fix::likely(
        format!("Rewrite {} as one clean line", remedies::icd_label(icd)),
        [Action::write(path, &linked.lookup.name)],
    );
    Some(finding.fix(fix).covers([Target::of(icd)]))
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
