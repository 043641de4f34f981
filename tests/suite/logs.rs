//! Pasted logs, clean and as they really arrive.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::expectation::{Expectation, alarms, cases, each, list};
use crate::scratch::Scratch;

#[derive(Deserialize)]
struct Log {
    #[serde(flatten)]
    expectation: Expectation,
    text: String,
}

fn diagnose(scratch: &Scratch, text: impl AsRef<[u8]>) -> Value {
    scratch.write("log.txt", text);
    scratch.run("cl-doctor log - --format json <log.txt").json()
}

fn outcome(report: &Value) -> Value {
    let findings = list(report, "findings")
        .iter()
        .map(|finding| json!([finding["key"], finding["severity"], finding["summary"]]));
    json!([
        findings.collect::<Vec<_>>(),
        report["fixes"],
        report["devices"]
    ])
}

#[test]
fn each_log_gets_its_answer() {
    each(
        &cases::<Log>("logs.toml"),
        |case| &case.expectation.name,
        |case| {
            let scratch = Scratch::new();
            let report = diagnose(&scratch, &case.text);
            let text = scratch.run("cl-doctor log log.txt").stdout;
            assert!(
                text.lines().count() <= 25 && list(&report, "fixes").len() <= 4,
                "{text}"
            );
            case.expectation.hold(&report);
            assert_eq!(
                report["passed"],
                alarms(&report)
                    .iter()
                    .all(|finding| finding["severity"] != "error")
            );
            assert_eq!(
                (&report["verdict"], &report["facts"]["system"]["kernel"]),
                (&json!("unknown"), &json!(""))
            );
        },
    );
}

#[test]
fn pasting_changes_nothing() {
    let samples = cases::<Log>("logs.toml")
        .into_iter()
        .filter(|case| case.expectation.name.starts_with("pasted"));
    each(
        &samples.collect::<Vec<_>>(),
        |case| &case.expectation.name,
        |Log { text, .. }| {
            let scratch = Scratch::new();
            let around = |before: &str, after: &str| {
                text.lines()
                    .map(|line| format!("{before}{line}{after}\n"))
                    .collect::<String>()
            };
            let utf16 = |bytes: fn(u16) -> [u8; 2]| {
                format!("\u{feff}{text}")
                    .encode_utf16()
                    .flat_map(bytes)
                    .collect::<Vec<_>>()
            };
            let texts = [
                around("", "\r"),
                around("", "\n"),
                around("> > ", ""),
                around("\x1b[1;31m", "\x1b[0m"),
                around("2026-03-01T10:20:30.1234567Z ", ""),
                around("Mar  1 10:20:30 box run.sh[412]: ", ""),
                around("#8 0.412 ", ""),
                around("мар 05 10:11:12 узел задача[7]: ", ""),
                around("worker_a  | ", ""),
                text.lines()
                    .map(|line| format!("`{}`\n", line.trim()))
                    .collect(),
                text.lines()
                    .map(|line| format!("**{}**\n", line.trim()))
                    .collect(),
                text.replace('\n', "\r"),
                text.replace(' ', "\u{a0}"),
                regex::Regex::new(" +")
                    .unwrap()
                    .replace_all(text, " ")
                    .into(),
                format!("\u{feff}Any ideas?\n```console\n{text}```\nThanks"),
                format!("I get this:\n[code]{}[/code] and nothing else", text.trim())
                    .replace("[/code] ", "[/code]\n"),
            ];
            let bytes = [
                utf16(u16::to_le_bytes),
                utf16(u16::to_be_bytes),
                [b"\xff\xc3\n", text.as_bytes()].concat(),
            ];
            let clean = outcome(&diagnose(&scratch, text));
            for (number, variant) in texts
                .into_iter()
                .map(String::into_bytes)
                .chain(bytes)
                .enumerate()
            {
                assert_eq!(
                    outcome(&diagnose(&scratch, variant)),
                    clean,
                    "variant {number}"
                );
            }
        },
    );
}

#[test]
fn every_form_of_clinfo_gives_the_same_devices() {
    let scratch = Scratch::with("pocl; rusticl");
    let live = scratch.shell("cl-doctor --format json").json();
    for form in ["", "--list", "--raw", "--json", "--offline"] {
        let report = scratch
            .shell(&format!("clinfo {form} | cl-doctor log - --format json"))
            .exits(0)
            .json();
        assert_eq!(alarms(&report), Vec::<&Value>::new(), "clinfo {form}");
        assert_eq!(list(&report, "devices").len(), 1, "clinfo {form}");
        assert_eq!(
            report["devices"][0]["key"], live["devices"][0]["key"],
            "clinfo {form}"
        );
        assert_eq!(
            list(&report["facts"]["log"], "platforms").len(),
            2,
            "clinfo {form}"
        );
        let cut = scratch
            .shell(&format!(
                "clinfo {form} >whole; head -c 3000 whole | cl-doctor log - --format json"
            ))
            .exits(0)
            .json();
        assert_eq!(alarms(&cut), Vec::<&Value>::new(), "clinfo {form}, cut off");
    }
    scratch
        .shell("rm $V/*; clinfo --json | cl-doctor log -")
        .exits(1)
        .says("found no OpenCL platform");
}

#[test]
fn a_bare_failure_gets_guesses_and_a_next_step() {
    let report = diagnose(&Scratch::new(), "noise\nERROR: clGetPlatformIDs(-1001)\n");
    let fixes = list(&report, "fixes");
    assert!(
        (2..=4).contains(&fixes.len()) && fixes.iter().all(|fix| fix["confidence"] == "possible")
    );
    assert_eq!(
        fixes.last().unwrap()["commands"],
        json!(["cl-doctor report"])
    );
    assert_eq!(
        report["findings"][0]["evidence"],
        json!(["Line 2: ERROR: clGetPlatformIDs(-1001)"])
    );
}

#[test]
fn a_note_quotes_the_line_that_it_calls_harmless() {
    let scratch = Scratch::new();
    let text = "nvmlDeviceGetFanSpeed(): Not Supported\n";
    scratch.write("log.txt", text);
    scratch
        .run("cl-doctor log log.txt")
        .exits(0)
        .says("Line 1: nvmlDeviceGetFanSpeed");
}

#[test]
fn what_is_too_large_or_not_text_is_refused() {
    let scratch = Scratch::new();
    scratch
        .run("yes | cl-doctor log -")
        .exits(2)
        .says("larger than 64 MiB");
    scratch
        .run("truncate -s 8G big; cl-doctor log big")
        .exits(2)
        .says("larger than 64 MiB");
    scratch
        .run("echo some words | iconv -t UTF-16LE | cl-doctor log -")
        .exits(2)
        .says("UTF-16 without a byte order mark");
    scratch.run("cl-doctor log .").exits(2).says("cannot read");
}

#[test]
fn a_post_with_no_output_gets_one_line() {
    let scratch = Scratch::new();
    scratch.write(
        "log.txt",
        "OpenCL fails on my Radeon since I updated Ubuntu 24.04. Why can't clinfo see it?\n",
    );
    let ran = scratch
        .run("cl-doctor log log.txt")
        .exits(0)
        .says("cl-doctor report");
    assert_eq!(ran.stdout.lines().count(), 1);
}

#[test]
fn a_pasted_report_gets_its_own_findings_back() {
    let scratch = Scratch::new();
    for name in [
        "icd-crlf",
        "driver-crashes",
        "loader-shadowed",
        "simulated-nvidia-uvm",
    ] {
        let saved =
            std::fs::read(crate::scratch::project(&format!("tests/saved/{name}.json"))).unwrap();
        scratch.write("r.json", saved);
        let own = scratch
            .run("cl-doctor --from r.json --redact --format json")
            .json();
        for (format, columns) in [
            ("text", 40),
            ("text", 60),
            ("markdown", 60),
            ("bbcode", 60),
            ("json", 60),
        ] {
            let pasted = scratch.run(&format!("COLUMNS={columns} cl-doctor --from r.json --redact --format {format} | cl-doctor log - --format json")).exits(1).json();
            for part in ["/findings/0/id", "/findings/0/summary", "/fixes/0/title"] {
                // On a terminal, a summary's second sentence can look like evidence.
                let start = |report: &Value| {
                    report
                        .pointer(part)
                        .unwrap()
                        .as_str()
                        .unwrap()
                        .split(". ")
                        .next()
                        .unwrap()
                        .trim_end_matches('.')
                        .replace('`', "")
                };
                assert_eq!(start(&pasted), start(&own), "{name} as {format}");
            }
        }
    }
}

#[test]
fn a_compilers_offline_targets_are_not_the_machines_gpus() {
    let report = diagnose(
        &Scratch::new(),
        "Number of platforms 1\nPlatform Name AMD Accelerated Parallel Processing\nNumber of devices 0\n\
         Number of offine devices (AMD) 2\nDevice Name Hawaii\nDevice Name gfx804\n",
    );
    assert_eq!(
        report["facts"]["log"]["platforms"][0]["offline_devices"],
        json!(["Hawaii", "gfx804"])
    );
    assert_eq!(
        (&report["devices"], &report["facts"]["log"]["models"]),
        (&json!([]), &json!([]))
    );
}
