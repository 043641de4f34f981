//! The tables, embedded and parsed on first use.

mod failures;
pub mod feature_tests;
mod features;
mod gpus;
mod limits;
mod packages;
mod patterns;
mod programs;
mod public;
mod releases;
mod repositories;
mod rules;
mod runtimes;
mod signs;
mod statuses;
mod switches;
mod units;
mod variables;
mod vendor_apis;

pub use {
    failures::*, features::*, gpus::*, limits::*, packages::*, patterns::*, programs::*, public::*,
    releases::*, repositories::*, rules::*, runtimes::*, signs::*, statuses::*, switches::*,
    units::UNITS, variables::*, vendor_apis::*,
};

fn table<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("embedded tables are parsed by the tests")
}

/// A table that is one list, under any name.
fn rows<T: serde::de::DeserializeOwned>(text: &str) -> Vec<T> {
    let lists: std::collections::BTreeMap<String, Vec<T>> = table(text);
    lists.into_values().flatten().collect()
}

/// `[24, 35]` for `1:24.35-2`, so that versions compare as numbers.
pub fn version_numbers(version: &str) -> Vec<u32> {
    let without_epoch = version.split_once(':').map_or(version, |(_, rest)| rest);
    let dotted = without_epoch
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .find(|part| !part.is_empty());
    dotted
        .unwrap_or_default()
        .split('.')
        .map_while(|number| number.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use strum::IntoEnumIterator;

    use super::*;

    use crate::facts::{Module, PciId};

    #[test]
    fn patterns_compile_and_modules_are_known() {
        let signs = &*SIGNS;
        let mut patterns = vec![
            &signs.prompt,
            &signs.quiet_lister,
            &signs.boilerplate,
            &signs.went_on,
            &signs.pci_id,
        ];
        patterns.extend(signs.all().flat_map(|row| [&row.printed, &row.named]));
        patterns.extend(signs.release.iter().map(|row| &row.pattern));
        patterns.extend(signs.listing.iter().map(|row| &row.pattern));
        patterns.extend(GPUS.models.iter().map(|row| &row.pattern));
        patterns.extend(FAILURES.kept().into_iter().chain([
            &FAILURES.no_failure,
            &FAILURES.source_code,
            &FAILURES.sentence,
        ]));
        assert!(patterns.into_iter().all(Pattern::compiles));
        for row in &GPUS.models {
            assert!(GPUS.family.iter().any(|family| family.name == row.family));
        }
        for family in GPUS.family.iter().chain(&GPUS.usual) {
            assert!(
                !family.modules.contains(&Module::Unknown),
                "{}",
                family.name
            );
        }
    }

    #[test]
    fn every_runtime_has_a_row_and_every_status_one_code() {
        assert!(
            Runtime::iter()
                .map(|runtime| &runtime.row().icd_file)
                .all_unique()
        );
        assert!(STATUSES.iter().map(|status| status.code).all_unique());
        for status in STATUSES.iter().filter(|status| status.code >= -72) {
            assert_eq!(cl3::error_codes::error_text(status.code), status.name);
        }
    }

    #[test]
    fn the_programs_variables_are_recorded_and_their_patterns_compile() {
        for program in PROGRAMS.iter() {
            let lifting = program
                .refuses
                .iter()
                .filter_map(|refusal| refusal.unless_set.as_ref());
            for name in program
                .variables
                .iter()
                .map(|variable| &variable.name)
                .chain(lifting)
            {
                assert!(VARIABLES.is_recorded(name), "{name}");
            }
            let values = program
                .variables
                .iter()
                .filter_map(|variable| variable.value.as_ref());
            let settings = program.settings.iter().map(|setting| &setting.line);
            assert!(values.chain(settings).all(Pattern::compiles));
        }
        assert!(
            FEATURES
                .iter()
                .all(|feature| feature.pattern.is_match(&feature.extension))
        );
    }

    #[test]
    fn a_model_is_known_by_the_names_that_people_and_drivers_give_it() {
        for (text, family) in [
            ("GeForce GTX 750 Ti", Some("Maxwell")),
            ("GeForce GTX 760", Some("Kepler")),
            ("GeForce GT 730", None),
            ("RTX 5070", Some("Blackwell")),
            ("Radeon RX 570", Some("Polaris")),
            ("Radeon RX 5700 XT", Some("RDNA 1")),
            ("Radeon HD 4650", Some("TeraScale 1")),
            ("Radeon HD 5770", Some("TeraScale 2 or 3")),
            ("gfx1036", Some("RDNA 2")),
            ("Intel(R) HD Graphics 4600", Some("Gen7")),
            ("Intel(R) HD Graphics 5500", Some("Gen8")),
            ("Intel(R) UHD Graphics 630", Some("Gen9")),
            ("Intel(R) Arc(TM) A770", Some("Arc A")),
            ("pthread-haswell", None),
            ("cpu-skylake-avx512", None),
        ] {
            let found = GPUS.family_of_model(text);
            assert_eq!(found.map(|found| found.name.as_str()), family, "{text}");
        }
    }

    #[test]
    fn exceptions_win_over_the_ranges_that_hold_them() {
        let family = |vendor, device| {
            GPUS.family_of_pci(PciId {
                vendor,
                device,
                class: 0,
            })
            .map(|family| family.name.as_str())
        };
        assert_eq!(family(0x10de, 0x11bf), Some("GRID Kepler"));
        assert_eq!(family(0x10de, 0x2342), Some("Grace Hopper"));
        assert_eq!(family(0x8086, 0x46d1), Some("Alder Lake-N"));
        assert_eq!(family(0x1002, 0x73f0), Some("RDNA 3"));
        assert_eq!(family(0x1002, 0xffff), None);
    }
}
