//! The findings in a pasted log's messages.

use std::collections::HashMap;

use super::{Origin, fill, matches};
use crate::checks::data::Runtime;
use crate::diagnosis::{Case, Finding, Severity, Target};
use crate::facts::{Excerpt, STANDARD_VENDORS, os};

const MAX_QUOTES: usize = 3;

pub fn attribution(case: &Case, excerpt: &Excerpt) -> Option<String> {
    let platform = &case.facts.log.as_ref()?.platforms.get(excerpt.platform?)?.platform;
    let device =
        excerpt.device.and_then(|index| platform.devices.get(index)).filter(|device| !device.name.is_empty());
    let device = device.map(|device| format!(", device {}", device.name)).unwrap_or_default();
    Some(format!("This appears under the platform {}{device}.", platform.name))
}

/// The findings of causes, and those of symptoms that could have many.
pub fn findings(case: &Case) -> (Vec<Finding>, Vec<Finding>) {
    let Some(log) = &case.facts.log else { return Default::default() };
    let runtime_of =
        |excerpt: &Excerpt| Runtime::of_platform(&log.platforms.get(excerpt.platform?)?.platform.name);
    let mut quotes: HashMap<String, usize> = HashMap::new();
    let mut findings = Vec::new();
    for mut found in matches(Origin::Log, &log.excerpts, runtime_of) {
        let (signature, excerpt) = (found.signature, found.excerpt);
        let file = runtime_of(excerpt)
            .or(signature.runtime)
            .map(|runtime| os::join(STANDARD_VENDORS, &runtime.row().icd_file));
        found.values.extend(file.map(|file| ("icd".into(), file)));
        let Some(mut finding) = found.finding(case) else { continue };
        if *quotes.entry(finding.key()).and_modify(|count| *count += 1).or_insert(1) > MAX_QUOTES {
            continue;
        }
        finding.evidence.push(excerpt.line.to_string());
        if signature.severity > Severity::Note {
            finding.evidence.extend(attribution(case, excerpt));
            let unread = log
                .platforms
                .iter()
                .filter(|logged| excerpt.platform.is_some() && logged.device_count.is_none());
            finding.evidence.extend(unread.map(|logged| {
                format!(
                    "The log ends before the devices of {}, so it says nothing against that runtime.",
                    label(&logged.platform.name)
                )
            }));
        }
        for remark in &signature.also {
            let values = log.excerpts.iter().find_map(|excerpt| remark.when.values(&excerpt.line.text));
            finding.summary.extend(
                values.and_then(|values| fill(&remark.say, &values)).map(|sentence| format!(" {sentence}")),
            );
        }
        let causes = signature.superseded_by.iter().cloned().map(Target::Check);
        findings.push(finding.explained_by(causes.chain(signature.symptom.then_some(Target::Anything))));
    }
    findings.into_iter().partition(|finding| !finding.explained_by.contains(&Target::Anything))
}

fn label(platform: &str) -> String {
    Runtime::of_platform(platform).map_or(platform.into(), |runtime| format!("{platform} ({runtime})"))
}
