//! Reports: what they hold, redaction, replay, and comparison.

use std::fs;

use serde_json::{Value, json};

use crate::expectation::{commands, list};
use crate::scratch::{Scratch, project};

#[test]
fn a_report_has_what_helpers_ask_for_and_is_short() {
    let scratch = Scratch::with(
        "pocl; rusticl; mock bad fault=error stage=build 'say=error: no luck'; export POCL_DEBUG=0",
    );
    let mut report = scratch.shell("cl-doctor report").exits(0);
    assert!(report.stdout.len() < 10_000);
    for text in [
        "degraded",
        "Linux",
        "ocl-icd",
        "OPENCL_1.2",
        "pocl.icd -> libpocl.so.2: 1 device",
        "pocl-opencl-icd",
        "POCL_DEBUG=0",
        "no luck",
        "Disable bad.icd",
    ] {
        report = report.says(text);
    }
}

#[test]
fn what_is_left_out_is_counted() {
    let scratch =
        Scratch::with("for i in $(seq 8); do echo libgone$i.so >$V/$i.icd; done; mock good");
    scratch
        .shell("cl-doctor report")
        .says("and 2 more. Add -v to see all");
}

#[test]
fn ranking_does_not_depend_on_the_order_of_folders() {
    let scratch = Scratch::with(
        "mock a; mock b fault=wrong; mock c fault=crash stage=launch; mock d; echo libgone.so >$V/e.icd; mock f type=4",
    );
    let mut report = scratch.shell("cl-doctor --format json").json();
    // Only a device's index follows the loader's order.
    let devices_of = |report: &Value| {
        let mut devices = report["devices"].as_array().unwrap().clone();
        devices
            .iter_mut()
            .for_each(|device| device["index"] = Value::Null);
        devices
    };
    let (fixes, devices, mut random) = (
        report["fixes"].clone(),
        devices_of(&report),
        fastrand::Rng::with_seed(4),
    );
    assert_eq!(fixes.as_array().unwrap().len(), 3);
    for _ in 0..10 {
        for shuffled in [
            "/facts/view/probe/together/platforms",
            "/facts/answers/trials",
        ] {
            random.shuffle(
                report
                    .pointer_mut(shuffled)
                    .unwrap()
                    .as_array_mut()
                    .unwrap(),
            );
        }
        let replayed = scratch.replay(&report, "--format json").json();
        assert_eq!(
            (&replayed["fixes"], &devices_of(&replayed)),
            (&fixes, &devices)
        );
    }
}

#[test]
fn diff_shows_what_changed_and_no_noise() {
    let scratch = Scratch::with(
        "pocl; cl-doctor --format json -o old.json; cl-doctor report --format json -o same.json",
    );
    assert_eq!(
        scratch
            .run("cl-doctor diff old.json same.json")
            .exits(0)
            .stdout,
        ""
    );
    scratch
        .shell("POCL_DEVICES=none cl-doctor --format json -o new.json")
        .exits(1);
    scratch
        .run("cl-doctor diff old.json new.json")
        .exits(1)
        .says("variable POCL_DEVICES + none")
        .says("verdict - healthy + broken");
    assert_eq!(
        scratch
            .run("cl-doctor diff old.json new.json --format json")
            .exits(1)
            .json()[0]["new"],
        "none"
    );
    scratch
        .shell("for v in 4.5.0.8 6.4.0.25; do POCL_X=$v cl-doctor --no-probe --format json -o $v; done; cl-doctor diff 4.5* 6.4*")
        .exits(1)
        .says("- 4.5.0.8 + 6.4.0.25");
    scratch.run("cl-doctor diff old.json absent.json").exits(2);
}

fn is_still_quoted(excerpt: &Value, now: &Value) -> bool {
    let mut texts = excerpt["following"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([&excerpt["line"]["text"]]);
    texts.all(|text| {
        now.as_array()
            .unwrap()
            .iter()
            .any(|own| own["line"]["text"] == *text)
    })
}

/// Every value that was saved is still there, under its present name, whatever has been added.
fn is_kept(saved: &Value, now: &Value) -> bool {
    let is_kept_field = |(key, value): (&String, &Value)| {
        let renamed = match key.as_str() {
            "memory_limit" => return value.is_null(),
            // The lines after an excerpt have become excerpts.
            "excerpts" => {
                return value
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|excerpt| is_still_quoted(excerpt, &now[key]));
            }
            // The first of a user's kernels, or of its builds, has joined the others in one list.
            "user_kernel" => {
                return is_kept(value, &now.get("builds").unwrap_or(&now["kernels"])[0]);
            }
            "more_kernels" | "more_builds" => {
                let all = list(now, key.trim_start_matches("more_"));
                return is_kept(value, &json!(all.get(1..).unwrap_or_default()));
            }
            "probing" => "runs_drivers",
            "standpoint" => "context",
            "typist" => "caller",
            "watched" => "trace",
            "circumstances" => "restrictions",
            same => same,
        };
        now.get(renamed).is_some_and(|now| is_kept(value, now))
    };
    match (saved, now) {
        (Value::String(change), _) if change == "raise_memory_limit" => {
            now["set_limit"]["resource"] == "address_space"
        }
        (Value::Object(saved), _) => saved.iter().all(is_kept_field),
        (Value::Array(saved), Value::Array(now)) => {
            saved.len() == now.len()
                && saved
                    .iter()
                    .zip(now)
                    .all(|(saved, now)| is_kept(saved, now))
        }
        _ => saved == now,
    }
}

#[test]
fn saved_reports_open_whole_and_fit_the_schema() {
    let schema =
        serde_json::from_slice(&fs::read(project("docs/report.schema.json")).unwrap()).unwrap();
    let (validator, scratch) = (jsonschema::validator_for(&schema).unwrap(), Scratch::new());
    let files: Vec<_> = fs::read_dir(project("tests/saved"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(files.len() >= 5);
    for file in files {
        let saved: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let now = scratch.replay(&saved, "--format json").json();
        assert!(
            validator.is_valid(&saved) && validator.is_valid(&now),
            "{file:?}"
        );
        assert!(is_kept(&saved["facts"], &now["facts"]), "{file:?}");
        let essence = |report: &Value| {
            (
                report["verdict"].clone(),
                list(report, "fixes").first().map(|fix| {
                    (
                        fix["resolves"].clone(),
                        (!commands(fix).is_empty())
                            .then(|| fix["confidence"].clone())
                            .filter(|_| report["facts"]["source"] != "log"),
                        // A log that shows no distribution gets no package command.
                        commands(fix).is_empty() || report["facts"]["source"] == "log",
                    )
                }),
                report["findings"][0]["key"].clone(),
            )
        };
        assert_eq!(essence(&now), essence(&saved), "{file:?}");
    }
    assert!(!validator.is_valid(&json!({"schema": 1})));
}

#[test]
fn the_first_releases_limit_and_placeholders_are_migrated() {
    let mut saved: Value =
        serde_json::from_slice(&fs::read(project("tests/saved/driver-crashes.json")).unwrap())
            .unwrap();
    let limit = json!({"soft": 200_000_000, "hard": 300_000_000});
    saved["facts"]["system"]["memory_limit"] = limit.clone();
    saved["facts"]["redacted"] = json!(true);
    saved["facts"]["view"]["variables"] =
        json!({"LD_LIBRARY_PATH": "/home/other1/SERIAL1/NAME1/other"});
    let view = &Scratch::new().replay(&saved, "--format json").json()["facts"]["view"];
    assert_eq!(view["restrictions"]["limits"]["address_space"], limit);
    assert_eq!(
        view["variables"]["LD_LIBRARY_PATH"],
        "/home/NAME2001/NAME1001/NAME1/other"
    );
}

#[test]
fn a_pasted_report_opens_and_a_bad_one_is_refused() {
    let scratch =
        Scratch::with("mock good; cl-doctor --format json -o r.json; cl-doctor report -o r.md");
    let from = |filter: &str| scratch.run(&format!("{filter} >in.json; cl-doctor --from in.json"));
    from(
        "{ echo 'Mine {sic} {\"a\": 1}:'; echo '```json'; cat r.json; echo '```'; } | sed 's/$/\\r/' | iconv -t UTF-16",
    )
    .exits(0);
    from("sed 's/\"schema\": 1/\"schema\": 2/' r.json")
        .exits(2)
        .says("upgrade cl-doctor");
    from("sed 's/\"facts_version\": /&9/' r.json")
        .exits(2)
        .says("upgrade cl-doctor");
    from("head -c 900 r.json").exits(2).says("damaged");
    from("echo '{\"schema\": 1, \"facts\": {}}'")
        .exits(2)
        .says("damaged");
    from("cat r.md").exits(2).says("--format json");
}

#[test]
fn output_is_written_whole_or_not_at_all() {
    let scratch = Scratch::with(
        "mock good; cl-doctor --format json -o r.json; mkdir out; echo old >out/kept",
    );
    scratch
        .run("cl-doctor --from absent.json -o out/kept")
        .exits(2);
    scratch
        .run("trap '' XFSZ; ulimit -f 1; cl-doctor --from r.json --format json -o out/kept")
        .exits(2)
        .says("cannot write out/kept");
    assert_eq!(scratch.run("ls -A out; cat out/kept").stdout, "kept\nold\n");
    scratch
        .run("cl-doctor --from r.json -o ./r.json")
        .exits(2)
        .says("would overwrite the input");
    scratch
        .run("cl-doctor --from - -o r.json <r.json")
        .exits(2)
        .says("would overwrite the input");
    scratch
        .run("echo first >log; cl-doctor --from r.json -q -o /dev/stderr 2>>log; cat log")
        .says("first OpenCL is");
    scratch
        .run("ln -s out/kept link; cl-doctor --from r.json -o link; test -L link && cat out/kept")
        .says("healthy");
}

#[test]
fn the_kernels_of_an_older_report_keep_their_builds() {
    let saved =
        std::fs::read_to_string(crate::scratch::project("tests/saved/kernels.json")).unwrap();
    Scratch::new()
        .replay(&serde_json::from_str(&saved).unwrap(), "")
        .exits(1)
        .says("a.cl builds on 1 of 1")
        .says("b.cl builds on 0 of 1");
}
