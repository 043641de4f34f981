//! Runs the trials that the checks ask for.

use std::time::Instant;

use crate::collect::Collector;
use crate::facts::privacy::Strings;
use crate::facts::{Change, Trial, View, os};
use crate::plumbing::temporary_folders;
use crate::probe::{Prober, Work};

pub fn run(
    collector: &Collector,
    prober: &Prober,
    work: &Work,
    wanted: &[Vec<Change>],
    deadline: Instant,
) -> Vec<Trial> {
    let attempt = |changes: &[Change]| {
        prober.trial(deadline, work, || {
            collector.probe_setup(collector.subject.as_ref(), changes)
        })
    };
    prober.map(wanted, |changes| Trial {
        view: with_links(changes, attempt),
        changes: changes.clone(),
    })
}

pub fn not_run(wanted: &[Vec<Change>]) -> Vec<Trial> {
    wanted
        .iter()
        .map(|changes| Trial {
            changes: changes.clone(),
            view: None,
        })
        .collect()
}

/// ld.so takes a library's $ORIGIN from the link that it opened, so links cannot be imagined. They
/// are made in a temporary folder, which stands in for the one that the fix would make.
fn with_links(changes: &[Change], attempt: impl Fn(&[Change]) -> Option<View>) -> Option<View> {
    let links = changes.iter().filter_map(|change| match change {
        Change::Link { link, target } => Some((link, target)),
        _ => None,
    });
    let Some((first, _)) = links.clone().next() else {
        return attempt(changes);
    };
    let (meant, folder) = (os::parent(first), temporary_folders().next()?);
    let stand_in = os::text(folder.path());
    for (link, target) in links {
        std::os::unix::fs::symlink(
            os::native(target),
            folder.path().join(os::native(os::file_name(link))),
        )
        .ok()?;
    }
    // The temporary folder comes after the real one, which an earlier fix may have filled.
    let add = Change::Append {
        name: "LD_LIBRARY_PATH".into(),
        entry: stand_in.clone(),
    };
    let mut view = attempt(&[changes, &[add]].concat())?;
    // The report names the folder that the fix would make.
    view.visit((), &mut |_, text| {
        let without_entry = text.strip_suffix(&format!(":{stand_in}")).unwrap_or(text);
        *text = without_entry.replace(&stand_in, meant);
    });
    Some(view)
}
