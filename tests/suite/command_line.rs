//! Usage, `explain`, `app`'s refusals, and the look of the terminal view.

use crate::scratch::Scratch;

#[test]
fn senseless_options_are_refused() {
    let scratch = Scratch::new();
    let senseless = [
        "--redact --no-redact",
        "--build-options -DX",
        "log - --root /",
        "log - --require gpu",
        "--timeout 5 explain",
        "report --format junit",
        "report --strict",
        "diff a b --format bbcode",
        "--from a --no-probe",
        "--no-probe --require gpu",
        "--root / --kernel k.cl",
        "app sh --from a",
        "completions bash --format json",
        "--timeout 0",
        "app true --require gpu",
        "-v -q",
        "--device 0.0",
        "test --no-probe",
        "devices --require gpu",
    ];
    for arguments in senseless {
        let ran = scratch.run(&format!("cl-doctor {arguments}")).exits(2);
        assert!(
            ran.stdout.is_empty() && ran.stderr.contains("--"),
            "{arguments}: {ran:?}"
        );
    }
}

#[test]
fn explain_takes_ids_numbers_and_names() {
    let scratch = Scratch::new();
    for topic in [
        "-11",
        "11",
        "cl_build_program_failure",
        "BUILD_PROGRAM_FAILURE",
    ] {
        scratch
            .run(&format!("cl-doctor explain {topic}"))
            .exits(0)
            .says("CL_BUILD_PROGRAM_FAILURE (-11)")
            .says("Returned by: clBuildProgram");
    }
    scratch
        .run("for code in $(seq 0 -1 -19) $(seq -30 -1 -72) -1001; do cl-doctor explain $code || exit; done")
        .exits(0);
    scratch
        .run("cl-doctor explain")
        .exits(0)
        .says("icd-malformed An ICD file");
    scratch
        .run("cl-doctor explain icd-malformed")
        .exits(0)
        .says("What to do");
    scratch
        .run("cl-doctor explain icd-malfromed")
        .exits(2)
        .says("did you mean icd-malformed?");
    scratch
        .run("cl-doctor explain -4242")
        .exits(2)
        .says("not a status code");
}

#[test]
fn app_refuses_what_is_no_program() {
    let scratch = Scratch::with(
        "echo words >text; head -c 2000 $F/minimal >cut; echo '#!/gone' >orphan; mkfifo pipe; echo \"#!$S/loop\" >loop",
    );
    let refusals = [
        ("text", "not a program"),
        ("cut", "is incomplete"),
        ("absent", "does not exist"),
        ("./orphan", "/gone does not exist"),
        (".", "a folder"),
        ("pipe", "a named pipe"),
        ("loop", "scripts too"),
    ];
    for (program, reason) in refusals {
        scratch
            .run(&format!("cl-doctor app ./{program}"))
            .exits(2)
            .says(reason);
    }
}

#[test]
fn app_never_runs_the_program() {
    let scratch = Scratch::with(
        "mock good; printf '#!/usr/bin/env -S X=1 minimal\\n' >script; printf '#!/bin/sh\\ntouch ran' >plain; chmod +x script plain",
    );
    scratch
        .shell("cl-doctor app ./script")
        .exits(0)
        .says("which runs")
        .says("linked by minimal")
        .says("healthy");
    scratch
        .shell("cl-doctor app ./plain && test ! -e ran")
        .exits(0)
        .says("does not use OpenCL");
}

#[test]
fn the_terminal_view_fits_its_surroundings() {
    let scratch = Scratch::with(
        "mock good name=Gerät; cl-doctor --format json -o good.json; mock bad fault=wrong; ! cl-doctor --format json -o bad.json",
    );
    let show = |prefix: &str, arguments: &str| {
        scratch
            .run(&format!("{prefix} cl-doctor --from {arguments}"))
            .stdout
    };
    assert!(show("", "good.json").lines().count() <= 12);
    assert_eq!(
        show("", "good.json -q"),
        "OpenCL is healthy: 1 device works.\n"
    );
    assert!(
        show("LANG=C", "bad.json -v").is_ascii() && show("LANG=C.UTF-8", "bad.json").contains('✗')
    );
    assert!(
        show("", "bad.json --color always").contains('\x1b')
            && !show("", "bad.json").contains('\x1b')
    );
    assert!(
        show("CLICOLOR_FORCE=1", "bad.json").contains('\x1b')
            && !show("CLICOLOR_FORCE=1 NO_COLOR=1", "bad.json").contains('\x1b')
    );
    let failing = format!("COLUMNS=40 cl-doctor --from {}", "/missing".repeat(9));
    assert_eq!(scratch.run(&failing).exits(2).stderr.lines().count(), 1);
    let error = scratch
        .run(&format!("script -qec '{failing}' /dev/null"))
        .exits(2)
        .stdout;
    assert!(error.lines().all(|line| line.len() <= 40), "{error}");
    let narrow = show("COLUMNS=40", "bad.json");
    assert!(
        narrow.lines().all(|line| line.len() <= 40
            || ["mv ", "More: cl-doctor "]
                .iter()
                .any(|command| line.trim().starts_with(command))),
        "{narrow}"
    );
    assert!(
        narrow
            .lines()
            .any(|line| line.trim().starts_with("mv ") && line.ends_with("bad.icd.disabled"))
    );
}

#[test]
fn completions_and_the_manual_know_the_options() {
    let scratch = Scratch::new();
    scratch
        .run("cl-doctor completions bash >script; bash -n script && cat script")
        .exits(0)
        .says("--require");
    scratch
        .run("cl-doctor generate manual")
        .exits(0)
        .says(".TH cl-doctor")
        .says("no\\-probe");
}
