//! Whether the vendors folder and its ICD files can be read, by this user and by others.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("icd-unreadable", Link::IcdFile).rule(Many(check));

fn check(machine: &Inventory) -> Vec<Finding> {
    let folder = &machine.view.vendors.folder;
    if folder.is_denied() && folder.kind != Kind::File {
        let summary = format!("You cannot open {}, where the ICD files are.", folder.path);
        return vec![
            denied(folder, summary)
                .covers(bare_gpus(machine))
                .covers([Target::Everything]),
        ];
    }
    machine
        .view
        .icds
        .iter()
        .filter_map(|icd| finding(machine, icd))
        .collect()
}

fn finding(machine: &Inventory, icd: &Icd) -> Option<Finding> {
    let (file, path) = (&icd.file, icd.path());
    if file.is_denied() && file.mode == 0 && machine.works() {
        let summary = format!("{path} has mode 0000, which is a way to disable a driver.");
        return Some(Finding::note(path, summary));
    }
    if file.is_denied() {
        let summary = format!("You cannot read {path}, so your programs do not get this driver.");
        return Some(
            denied(file, summary)
                .covers(bare_gpus(machine))
                .covers([Target::of(icd)]),
        );
    }
    let is_roots_alone = file.kind == Kind::File && file.mode & 0o044 == 0 && file.uid == 0;
    if !is_roots_alone {
        return None;
    }
    let summary = format!("Only root can read {path}, so other users do not get this driver.");
    if machine.facts.source == Source::Image {
        return Some(denied(file, summary));
    }
    Some(Finding::note(path, summary))
}

/// The GPUs that have no runtime. An ICD file that cannot be read may well be theirs.
fn bare_gpus(machine: &Inventory) -> Vec<Target> {
    let bare = machine.gpus_not_working().filter(|gpu| gpu.icds.is_empty());
    bare.flat_map(Gpu::runtime_targets).collect()
}

fn denied(info: &PathInfo, summary: String) -> Finding {
    Finding::warning(&info.path, summary)
        .evidence([permissions::describe(info)])
        .fix(permissions::make_readable(info))
}
