//! Breaks real installs in scratch folders, runs the first fix as printed, and sees a device
//! compute.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::expectation::{Expectation, alarms, assert_redacted_alike, cases, commands, each, list};
use crate::scratch::Scratch;

#[derive(Deserialize)]
struct Install {
    #[serde(flatten)]
    expectation: Expectation,
    make: String,
    #[serde(default)]
    args: String,
    /// How many devices compute the right answer.
    working: Option<usize>,
    /// What must succeed after the fix. Empty if the fix is not to be run.
    witness: Option<String>,
    /// Run in the shell before the diagnosis and before the fix: limits and the like.
    #[serde(default)]
    within: String,
}

/// The GPUs of the machine that runs the tests are no part of a case.
fn diagnose(scratch: &Scratch, args: &str) -> Value {
    diagnose_within(scratch, "", args)
}

fn diagnose_within(scratch: &Scratch, within: &str, args: &str) -> Value {
    let mut report = scratch
        .shell(&format!("({within}\ncl-doctor --format json {args})"))
        .json();
    assert!(scratch.survivors().is_empty(), "processes were left behind");
    let has_gpus = !list(&report["facts"]["hardware"], "gpus").is_empty();
    report["facts"]["hardware"]["gpus"] = json!([]);
    let replayed = scratch.replay(&report, "--format json").json();
    assert!(
        has_gpus || replayed == report,
        "the report replays differently"
    );
    replayed
}

fn run(case: &Install) {
    let (scratch, name) = (Scratch::with(&case.make), &case.expectation.name);
    let report = diagnose_within(&scratch, &case.within, &case.args);
    case.expectation.hold(&report);
    assert_redacted_alike(&scratch, &report);
    if let Some(working) = case.working {
        assert_eq!(
            list(&report, "devices")
                .iter()
                .filter(|device| device["works"] == true)
                .count(),
            working,
            "{name}"
        );
    }
    let witness = case.witness.as_deref().unwrap_or("minimal");
    if case.expectation.is_alarm() && !witness.is_empty() {
        let repair = scratch.shell(&format!(
            "set -e\n{}\n{}\n{witness}",
            case.within,
            commands(&report["fixes"][0])
        ));
        assert_eq!(
            repair.code, 0,
            "{name}: {repair:?} after {}",
            report["fixes"][0]
        );
        let after = diagnose(&scratch, &case.args);
        assert_eq!(
            (&after["verdict"], alarms(&after)),
            (&json!("healthy"), Vec::new()),
            "{name}"
        );
    }
}

#[test]
fn first_fix_repairs_each_broken_install() {
    each(
        &cases::<Install>("installs.toml"),
        |case| &case.expectation.name,
        run,
    );
}

#[test]
fn each_misbehaviour_is_named_with_its_stage() {
    let stages = [
        ("load", "listing platforms"),
        ("platforms", "listing platforms"),
        ("devices", "listing (platforms|devices)"),
        ("context", "creating a context"),
        ("queue", "creating a queue"),
        ("build", "building"),
        ("launch", "launching"),
        ("read", "reading"),
        ("release", "releasing"),
        ("exit", "exiting"),
    ];
    let mut all: Vec<Install> = Vec::new();
    for (index, (stage, words)) in stages.into_iter().enumerate() {
        let has_status = (3..8).contains(&index);
        let by_status = has_status.then_some((
            "error",
            if stage == "build" {
                "build-fails"
            } else {
                "device-fails"
            },
        ));
        for (fault, check) in [
            ("crash", "driver-crashes"),
            ("exit", "driver-crashes"),
            ("hang", "driver-hangs"),
        ]
        .into_iter()
        .chain(by_status)
        {
            let case = json!({
                "name": format!("{fault} at {stage}"),
                "make": format!("mock good; mock bad fault={fault} stage={stage}"),
                "args": if fault == "hang" { "--timeout 2" } else { "" },
                "check": check,
                "says": [format!("while {words}"), "bad\\.icd\\.disabled"],
                "verdict": if index < 3 { "broken" } else { "degraded" },
                "confidence": "verified",
                "working": if index < 8 { 1 } else { 2 },
            });
            all.push(serde_json::from_value(case).unwrap());
        }
    }
    each(&all, |case| &case.expectation.name, run);
}

#[test]
fn every_real_runtime_computes_and_no_cache_is_littered() {
    let scratch = Scratch::with(
        "pocl; rusticl; oclgrind; export RUSTICL_ENABLE=llvmpipe TMPDIR=$S/tmp; mkdir tmp",
    );
    // Later releases of Mesa cannot run Clover on the CPU.
    let has_clover = scratch
        .run("grep -qx VERSION_CODENAME=bookworm /etc/os-release")
        .code
        == 0;
    if has_clover {
        scratch
            .shell("echo libMesaOpenCL.so.1 >$V/mesa.icd; export LP_CL=1")
            .exits(0);
    }
    let report = diagnose(&scratch, "");
    assert_eq!(alarms(&report), Vec::<&Value>::new());
    let devices = list(&report, "devices")
        .iter()
        .filter(|device| device["usable"] == true);
    let found: Vec<_> = devices
        .map(|device| {
            (
                device["icd"].as_str().unwrap().rsplit('/').next().unwrap(),
                device["type"].as_str().unwrap(),
            )
        })
        .collect();
    let all = [
        ("mesa.icd", "cpu"),
        ("oclgrind.icd", "other"),
        ("pocl.icd", "cpu"),
        ("rusticl.icd", "cpu"),
    ];
    assert_eq!(found, all[usize::from(!has_clover)..]);
    assert_eq!(scratch.run("find home tmp -mindepth 1").stdout, "");
}

#[test]
fn a_soft_memory_limit_is_found_by_trial() {
    let scratch = Scratch::with("pocl");
    let report = scratch
        .shell("ulimit -S -v 200000; cl-doctor --format json")
        .exits(1)
        .json();
    assert_eq!(
        report["fixes"][0]["resolves"],
        json!(["memory-limit-too-low:ulimit -v"])
    );
    assert_eq!(report["fixes"][0]["confidence"], "verified");
    scratch
        .shell(&format!(
            "ulimit -S -v 200000; {} minimal",
            commands(&report["fixes"][0])
        ))
        .exits(0);
}

#[test]
fn drivers_that_fit_a_memory_limit_only_one_by_one_are_not_healthy() {
    let scratch = Scratch::with("for name in a b; do mock $name keeps=300000000 delay=300; done");
    for flag in ["-v", "-d"] {
        let report = scratch
            .shell(&format!("ulimit -S {flag} 500000; cl-doctor --format json"))
            .exits(1)
            .json();
        assert_eq!(
            commands(&report["fixes"][0]).trim(),
            format!("ulimit -S {flag} unlimited")
        );
        scratch
            .shell(&format!("ulimit -S {flag} 900000; cl-doctor"))
            .exits(0);
    }
}

#[test]
fn a_warm_cache_does_not_hide_a_missing_linker() {
    let scratch = Scratch::with("pocl; minimal; cl-doctor");
    scratch
        .shell("PATH=$F cl-doctor")
        .exits(1)
        .says("cannot find it on PATH");
}
