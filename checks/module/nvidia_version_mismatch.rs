use super::nvidia::{library_version, misfit};
use crate::checks::data::{Component, Runtime, version_numbers};
use crate::checks::remedies;
use crate::diagnosis::{Action, Card, Case, Finding, Fix, Need};
use crate::facts::Container;

pub fn run(case: &Case) -> Vec<Finding> {
    case.ailing_cards()
        .filter(|card| misfit(case, card).is_none())
        .filter_map(|card| finding(case, card))
        .collect()
}

fn finding(case: &Case, card: &Card) -> Option<Finding> {
    let module = case.facts.hardware.nvidia.version.as_deref()?;
    let library = library_version(card).filter(|library| *library != module)?;
    let lookup = &card.icd_of(Runtime::Nvidia)?.library.as_ref()?.lookup;
    let chosen = lookup.sound()?;
    let on_disk = case.facts.hardware.modules.dkms.get("nvidia");
    // Libraries that are newer than the running module mean an upgrade, unless DKMS knows of no such module.
    let was_upgraded = on_disk.map_or(version_numbers(library) > version_numbers(module), |versions| {
        versions.iter().any(|version| version == library)
    });
    let fixes = match case.facts.system.container {
        _ if lookup.shadowed.iter().any(|copy| copy.real_path.ends_with(module)) => {
            remedies::bypass(case, chosen)
        }
        Some(Container::Flatpak) => {
            vec![Fix::likely("On the host, update Flatpak's NVIDIA extension", [Action::UpdateFlatpaks])]
        }
        Some(_) => {
            let packages = case
                .owners(&chosen.real_path)
                .first()
                .map(|owner| format!(", such as {},", owner.package))
                .unwrap_or_default();
            vec![Fix::advice(format!(
                "Remove NVIDIA's driver libraries{packages} from the image, and let the container toolkit pass in the host's"
            ))]
        }
        None if was_upgraded => {
            let note = "If the versions still differ afterwards, two driver installs are mixed: remove one.";
            vec![
                Fix::likely(format!("Reboot, so that module {library} is loaded"), [Action::Reboot])
                    .note(note),
            ]
        }
        None => {
            let need = Need::of(Component::NvidiaOpencl, module.split('.').next());
            let note = "If the driver was just changed, a reboot is all that is needed.";
            vec![Fix::likely(format!("Install NVIDIA's libraries in version {module}, or reboot if the driver was just changed"), [Action::Install(need)]).note(note)]
        }
    };
    let summary = format!(
        "NVIDIA's kernel module is version {module} and its libraries are {library}. They must be the same."
    );
    Some(
        card.finding("nvidia", summary)
            .evidence([format!("The library is {}.", chosen.real_path)])
            .fixes(fixes),
    )
}
