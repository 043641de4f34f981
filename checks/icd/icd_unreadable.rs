use crate::checks::remedies;
use crate::diagnosis::{Case, Finding, Target};
use crate::facts::{Kind, PathInfo, Source};

pub fn run(case: &Case) -> Vec<Finding> {
    let folder = &case.view.vendors.folder;
    // What cannot be read may well be a GPU's runtime.
    let runtimes =
        || case.ailing_cards().filter(|card| card.icds.is_empty()).flat_map(|card| card.runtime_targets());
    if folder.is_denied() && folder.kind != Kind::File {
        let finding = denied(folder, format!("You cannot open {}, where the ICD files are.", folder.path));
        return vec![finding.covers(runtimes().chain([Target::Everything]))];
    }
    let findings = case.view.icds.iter().filter_map(|icd| {
        let (file, path) = (&icd.file, icd.path());
        if file.is_denied() && file.mode == 0 && case.works() {
            Some(Finding::note(path, format!("{path} has mode 0000, which is a way to disable a driver.")))
        } else if file.is_denied() {
            let finding = denied(file, format!("You cannot read {path}, so the loader skips it in silence."));
            Some(finding.covers(runtimes().chain([Target::of(icd)])))
        } else if file.kind == Kind::File && file.mode & 0o044 == 0 && file.uid == 0 {
            let summary = format!("Only root can read {path}, so other users do not get this driver.");
            Some(if case.facts.source == Source::Image {
                denied(file, summary)
            } else {
                Finding::note(path, summary)
            })
        } else {
            None
        }
    });
    findings.collect()
}

fn denied(info: &PathInfo, summary: String) -> Finding {
    Finding::warning(&info.path, summary)
        .evidence([remedies::permissions(info)])
        .fix(remedies::make_readable(info))
}
