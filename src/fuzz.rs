//! Entry points for fuzzing the parsers. The seeded property tests drive the same ones.

use crate::collect::{elf, icd_text, ld_cache, packages};
use crate::diagnosis::{self, Gates};
use crate::facts::{Facts, LoaderFamily, Shell, Tool, os};
use crate::repair::Speller;
use crate::repair::journal::Entry;
use crate::report::redact::{Depth, redact};
use crate::report::{self, Markup, Style, Verbosity};

const STYLE: Style = Style {
    colour: false,
    unicode: true,
    width: 80,
    columns: Some(80),
    verbosity: Verbosity::Verbose,
};

pub fn elf(bytes: &[u8]) {
    let _ = (elf::parse(bytes), elf::role(bytes), elf::symbols(bytes));
}

pub fn ld_cache(bytes: &[u8]) {
    ld_cache::parse(bytes);
}

pub fn icd(bytes: &[u8]) {
    icd_text::requested_library(bytes, LoaderFamily::Khronos);
    let meant = icd_text::meant_library(bytes);
    // A fix writes that name as one line, which every loader must then read back.
    for family in [LoaderFamily::OclIcd, LoaderFamily::Khronos] {
        let line = meant
            .as_deref()
            .map(|name| [os::bytes(name), b"\n".into()].concat());
        assert_eq!(
            line.and_then(|line| icd_text::requested_library(&line, family)),
            meant
        );
    }
}

pub fn dry_run(bytes: &[u8]) {
    for tool in [
        Tool::AptGet,
        Tool::Dnf,
        Tool::Pacman,
        Tool::Zypper,
        Tool::Apk,
    ] {
        for succeeded in [false, true] {
            packages::dry_run::parse(tool, succeeded, &String::from_utf8_lossy(bytes));
        }
    }
}

pub fn journal(bytes: &[u8]) {
    if let Ok(entry) = Entry::parse(bytes) {
        let speller = Speller {
            shell: Shell::Bash,
            redacted: false,
            sudo: "sudo ",
        };
        assert_inert(&report::text::undoing(&entry, &speller, &STYLE));
    }
}

pub fn trace(bytes: &[u8]) {
    crate::watch::parse(bytes, bytes);
}

pub fn menu_entry(bytes: &[u8]) {
    crate::watch::menu_entry::parse(&String::from_utf8_lossy(bytes));
}

pub fn unit(bytes: &[u8]) {
    let shown = String::from_utf8_lossy(bytes);
    let directives = ["BindPaths", "Environment", "EnvironmentFile", "LimitAS"];
    crate::context::settings::parse(&shown, "", &directives);
    crate::context::settings::commands(&shown);
}

pub fn log(bytes: &[u8]) {
    render_all(&crate::log::read(&String::from_utf8_lossy(bytes)));
}

pub fn report(bytes: &[u8]) {
    if let Ok(facts) = report::json::open(&String::from_utf8_lossy(bytes)) {
        render_all(&facts);
        redact(facts, Depth::Everything).iter().for_each(render_all);
    }
}

fn render_all(facts: &Facts) {
    let gates = Gates::default();
    let diagnosis = diagnosis::diagnose(facts, &gates);
    let outputs = [
        report::text::render(&diagnosis, &STYLE, Some("cl-doctor fix")),
        report::paste::render(&diagnosis, Markup::Markdown, true),
        report::github::render(&diagnosis, &report::github::at_source(&diagnosis)),
        report::junit::render(&diagnosis, &[]).unwrap_or_default(),
    ];
    outputs.iter().for_each(|output| assert_inert(output));
}

fn assert_inert(output: &str) {
    assert!(
        !output.is_empty() && !output.contains(|c: char| c.is_control() && c != '\n'),
        "{output:?}"
    );
}

#[cfg(test)]
mod tests {
    /// Damages a sound input in the ways of a full disk, a bad sector and a careless paste.
    fn survives_damage(parser: fn(&[u8]), sound: &[u8], rounds: usize) {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..rounds {
            let mut bytes = sound.to_vec();
            for _ in 0..random.usize(1..6) {
                // Headers and tables are at the start.
                let reach = if random.bool() {
                    bytes.len().min(2048)
                } else {
                    bytes.len()
                };
                let at = random.usize(..reach);
                let end = bytes.len().min(at + random.usize(1..9));
                match random.u8(..8) {
                    0 => bytes.truncate(at + 1),
                    1 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
                    2..5 => bytes[at..end].fill(0xff),
                    _ => bytes[at] = random.u8(..),
                }
            }
            parser(&bytes);
        }
    }

    #[test]
    fn damaged_libraries_do_not_panic() {
        let cache = super::ld_cache::parse(&std::fs::read("/etc/ld.so.cache").unwrap());
        let loader = std::fs::read(&cache["libOpenCL.so.1"][0]).unwrap();
        assert!(
            super::elf::symbols(&loader)
                .defined
                .contains("clRetainDevice")
        );
        survives_damage(super::elf, &loader, 5000);
    }

    #[test]
    fn damaged_linker_caches_do_not_panic() {
        let cache = std::fs::read("/etc/ld.so.cache").unwrap();
        assert!(super::ld_cache::parse(&cache[..cache.len().min(100)]).is_empty());
        survives_damage(super::ld_cache, &cache, 300);
    }

    #[test]
    fn damaged_traces_do_not_panic() {
        let field = b"A=/usr/lib/libOpenCL.so.1\x007f00-7f10 r-xp 0 0:0 1 /lib/libpocl.so.2\n";
        let mut trace = b"/folder\0".to_vec();
        for kind in (0..21).rev() {
            for count in 0..9 {
                let mut record = [&[kind][..], &1_u64.to_le_bytes()].concat();
                for index in 0..count {
                    let field = if index == kind % 3 {
                        &field[..8]
                    } else {
                        &field[..]
                    };
                    record.extend((field.len() as u32).to_le_bytes());
                    record.extend(field);
                }
                trace.extend((record.len() as u32 + 4).to_le_bytes());
                trace.extend(record);
            }
        }
        assert_eq!(crate::watch::parse(&trace, &[]).processes.len(), 1);
        survives_damage(super::trace, &trace, 1000);
    }

    #[test]
    fn damaged_unit_properties_do_not_panic() {
        let unit = b"LimitAS=2\nLimitASSoft=1\nBindPaths=/a b:/c:rbind\nExecStartEx={ path=/a ; flags=privileged ; }\n";
        survives_damage(super::unit, unit, 5000);
    }

    #[test]
    fn damaged_menu_entries_do_not_panic() {
        let text = "[Desktop Entry]\r\nExec = \"/a b/c\" \"\\\\$x\" 5%% %U\nPath=/d\\se\n[Desktop Action new]\nExec=f";
        let entry = crate::watch::menu_entry::parse(text).unwrap();
        assert_eq!(
            (entry.program, entry.folder),
            ("/a b/c".into(), Some("/d e".into()))
        );
        assert_eq!(entry.arguments, ["$x", "5%"]);
        survives_damage(super::menu_entry, text.as_bytes(), 5000);
    }

    #[test]
    fn damaged_dry_runs_do_not_panic() {
        let zypper = include_bytes!("../tests/fixtures/dry-runs/zypper-obsoletes.txt");
        let dnf = include_bytes!("../tests/fixtures/dry-runs/dnf-obsoletes.txt");
        survives_damage(super::dry_run, &[&zypper[..], dnf].concat(), 500);
    }

    #[test]
    fn damaged_journals_print_as_inert_text() {
        let journal = include_bytes!("../tests/fixtures/journal-1.json");
        assert!(super::Entry::parse(journal).is_ok());
        survives_damage(super::journal, journal, 2000);
    }

    #[test]
    fn a_rewritten_icd_file_reads_back() {
        survives_damage(
            super::icd,
            b"\xef\xbb\xbf# ours\r\n \"/opt/a b/lib.so\" # new\r\n",
            5000,
        );
    }

    #[test]
    fn damaged_logs_and_reports_print_as_inert_text() {
        survives_damage(super::log, include_bytes!("../tests/cases/logs.toml"), 20);
        survives_damage(
            super::report,
            include_bytes!("../tests/saved/driver-crashes.json"),
            500,
        );
        survives_damage(
            super::report,
            include_bytes!("../tests/saved/unit-hardened.json"),
            100,
        );
    }
}
