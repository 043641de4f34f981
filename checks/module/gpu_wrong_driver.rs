use super::{nvidia, state};
use crate::checks::data::{Runtime, Vendor};
use crate::checks::vendor::choice;
use crate::diagnosis::{Action, Afterwards, Card, Case, Finding, Fix};

pub fn run(case: &Case) -> Vec<Finding> {
    case.ailing_cards().filter(|card| !card.is_listed()).filter_map(|card| finding(case, card)).collect()
}

fn finding(case: &Case, card: &Card) -> Option<Finding> {
    let driver = card.driver()?;
    let (runtime, fix) = match (card.vendor, driver) {
        (Vendor::Nvidia, other)
            if other != "nvidia" && card.has(Runtime::Nvidia) && nvidia::misfit(case, card).is_none() =>
        {
            (Runtime::Nvidia, hand_to_nvidia(case, card, other))
        }
        // Mesa works on either module, and ROCm on neither, for the cards that can have both.
        (Vendor::Amd, "radeon") if choice::serving(case, card) == [Runtime::AmdLegacy] => {
            let switch = card.family?.amdgpu_switch.as_ref()?;
            let title = format!("Add radeon.{switch}=0 amdgpu.{switch}=1 to the kernel's boot parameters");
            (Runtime::AmdLegacy, Fix::advice(title).note("The card then loses its analogue outputs."))
        }
        (Vendor::Board, "panfrost" | "panthor") if card.has(Runtime::Mali) && !card.has(Runtime::Rusticl) => {
            let summary = format!(
                "{} is driven by {driver}, and Arm's Mali runtime needs the vendor's kernel with /dev/mali0.",
                card.name
            );
            return Some(
                card.finding(&card.gpu.slot, summary)
                    .fixes(choice::install_all(case, card))
                    .covers(card.runtime_targets()),
            );
        }
        _ => return None,
    };
    let fix = if state::is_on_host(case) {
        fix.afterwards(Afterwards::Reboot)
    } else {
        Fix::advice(format!("On the host, replace {driver} with the driver that {runtime} needs"))
    };
    Some(
        card.finding(
            &card.gpu.slot,
            format!("{driver} holds {}, and {runtime} cannot work with it.", card.name),
        )
        .fix(fix),
    )
}

fn hand_to_nvidia(case: &Case, card: &Card, intruder: &str) -> Fix {
    let blocks = &case.facts.hardware.modules.blocks;
    let is_blocked = |module: &str| blocks.iter().find(|block| block.module.as_deref() == Some(module));
    let modules = &case.facts.hardware.modules;
    let supply = match state::file(case, "nvidia") {
        Some(_) => Vec::new(),
        None if modules.dkms.contains_key("nvidia")
            || modules.files.iter().any(|file| file.module == "nvidia") =>
        {
            state::build(case, "nvidia").actions
        }
        None => choice::nvidia_driver(case, card),
    };
    let unblock = is_blocked("nvidia").and_then(|block| block.place.clone()).map(Action::CommentOut);
    let block = is_blocked(intruder).is_none().then(|| {
        Action::write(
            &format!("/etc/modprobe.d/no-{intruder}-for-opencl.conf"),
            &format!("blacklist {intruder}"),
        )
    });
    Fix::likely(
        format!("Hand the GPU from {intruder} to NVIDIA's driver"),
        supply.into_iter().chain(unblock).chain(block).chain([Action::RebuildInitramfs]),
    )
}
