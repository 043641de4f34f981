//! What else a fix changes, and for whom; whether it lasts; and how it is shown.

use serde_json::{Value, json};

use crate::expectation::{commands, list};
use crate::scratch::Scratch;

fn lines(fix: &Value, field: &str) -> String {
    list(fix, field)
        .iter()
        .map(|line| format!("{}\n", line.as_str().unwrap()))
        .collect()
}

fn first_fix(scratch: &Scratch, script: &str) -> Value {
    scratch
        .shell(&format!("{script} cl-doctor --format json"))
        .json()["fixes"][0]
        .clone()
}

#[test]
fn a_kept_change_lasts_into_the_next_login_in_each_shell() {
    for (shell, file, line) in [
        ("bash", ".profile", "export POCL_DEVICES=none"),
        ("bash", ".profile", "test -d / && export POCL_DEVICES=none"),
        ("zsh", ".zshenv", "export POCL_DEVICES=none"),
        (
            "fish",
            ".config/fish/config.fish",
            "set -gx POCL_DEVICES none",
        ),
    ] {
        let scratch = Scratch::with(&format!(
            "pocl; mkdir -p $HOME/.config/fish; echo '{line}' >$HOME/{file}; cp $HOME/{file} before"
        ));
        let login = |command: &str| {
            scratch.shell(&format!(
                "SHELL=/bin/{shell} {shell} -l -c \"$F/{command}; exit\""
            ))
        };
        let fix = login("cl-doctor --format json").json()["fixes"][0].clone();
        assert_eq!(commands(&fix), "unset POCL_DEVICES\n");
        let typed = if shell == "fish" {
            "set -e POCL_DEVICES"
        } else {
            "unset POCL_DEVICES"
        };
        login("cl-doctor").says(typed).says("To make it last");

        scratch.shell(&lines(&fix, "keep").repeat(2)).exits(0);
        login("minimal").exits(0);
        scratch
            .shell(&format!(
                "({}) && cmp before $HOME/{file}",
                lines(&fix, "undo")
            ))
            .exits(0);
    }
}

#[test]
fn a_closed_system_gets_a_vendors_folder_of_ones_own() {
    let scratch = Scratch::with("mock good; mock bad fault=crash stage=platforms; chmod 555 $V");
    let fix = first_fix(&scratch, "");
    assert_eq!(
        (&fix["confidence"], &fix["reach"]),
        (&json!("verified"), &json!("account"))
    );
    assert!(fix["title"].as_str().unwrap().starts_with("Workaround"));
    assert!(
        fix["notes"]
            .to_string()
            .contains("off libbad.so for your account")
    );
    let script = format!(
        "set -e; umask 077\n{} minimal\n{} find $HOME -mindepth 1",
        commands(&fix),
        lines(&fix, "undo")
    );
    assert!(!scratch.shell(&script).exits(0).stdout.contains("/home/"));
}

#[test]
fn opening_a_vendors_folder_opens_no_secret() {
    let scratch = Scratch::with(
        "umask 077; put driver.so sdk/lib/libsdk.so; echo $S/sdk/lib/libsdk.so >$V/sdk.icd
         mkdir sdk/lib/keys; echo secret | tee sdk/lib/keys/a.pem sdk/lib/licence.key; chmod 600 sdk/lib/libsdk.so; chmod 0 sdk",
    );
    let fix = first_fix(&scratch, "");
    let modes = scratch.shell(&format!(
        "{{ {} }} >/dev/null; cd sdk/lib; stat -c %a libsdk.so licence.key keys",
        commands(&fix)
    ));
    assert_eq!(modes.stdout, "644\n600\n700\n");
    assert!(fix["notes"].to_string().contains("An undo cannot"));
}

#[test]
fn new_files_are_readable_whatever_the_umask() {
    let scratch = Scratch::with("printf 'libpocl.so.2\\r\\n' >$V/pocl.icd");
    let script = format!(
        "umask 077; {} stat -c %a $V/pocl.icd",
        commands(&first_fix(&scratch, ""))
    );
    assert_eq!(scratch.shell(&script).stdout, "644\n");
}

#[test]
fn commands_fit_who_types_them_and_where() {
    let scratch = Scratch::with("mock good; mock bad fault=crash stage=platforms");
    let report = scratch.shell("cl-doctor --format json").json();
    let with = |changes: &[(&str, Value)]| {
        let mut report = report.clone();
        for (pointer, value) in changes {
            *report["facts"].pointer_mut(pointer).unwrap() = value.clone();
        }
        let fixes = scratch.replay(&report, "--format json").json()["fixes"].clone();
        fixes[0].to_string()
    };
    let under_sudo = [
        ("/system/user/uid", json!(0)),
        ("/system/user/sudo_user", json!("jo")),
        ("/system/user/sudo_uid", json!(7)),
    ];
    assert!(with(&under_sudo).contains("sudo mv -n"));

    let icd = scratch.path("vendors/bad.icd");
    let owned = |on_upgrade| json!({icd.to_str().unwrap(): [{"package": "bad", "path": icd, "on_upgrade": on_upgrade}]});
    assert!(
        with(&[("/answers/owners", owned("restores_unless_diverted"))]).contains("dpkg-divert")
    );
    assert!(with(&[("/answers/owners", owned("restores"))]).contains("may bring bad.icd back"));
}

#[test]
fn a_package_that_no_repository_has_is_not_reinstalled() {
    let scratch = Scratch::with(
        ". $F/machine.sh; base; pocl; truncate -s 600 $R$LIB/libpocl.so.2; package libpocl2 1 $LIB/libpocl.so.2
         file /var/lib/apt/lists/main_Packages 'Package: libpocl2-common'; file /var/lib/apt/lists/main_Packages.diff_Index",
    );
    let report = scratch.shell("cl-doctor --root root --format json").stdout;
    assert!(!report.contains("--reinstall"));
    scratch.shell("printf '\\nPackage: libpocl2\\nVersion: 1\\n' >>root/var/lib/apt/lists/main_Packages; cl-doctor --root root").says("--reinstall libpocl2");
}

#[test]
fn the_table_shows_the_loader_and_keeps_its_columns() {
    let scratch = Scratch::with(&format!(
        "mock good name={}; put loader-1.1.so lib/libOpenCL.so.1",
        "Wide界".repeat(30)
    ));
    let column =
        |line: &str, word: &str| textwrap::core::display_width(line.rsplit_once(word).unwrap().0);
    for (before, title, mark) in [("", "run", "✓"), ("LD_LIBRARY_PATH=$S/lib", "oader", "✗")] {
        let text = scratch
            .shell(&format!("{before} LANG=C.UTF-8 COLUMNS=80 cl-doctor"))
            .stdout;
        let table: Vec<_> = text
            .lines()
            .skip_while(|line| !line.contains("loader  ICD"))
            .collect();
        assert_eq!(
            column(table.iter().find(|row| row.contains(mark)).unwrap(), mark),
            column(table[0], title) + 1,
            "{text}"
        );
        assert!(column(table[0], "run") < 80, "{text}");
        assert!(text.find("is an OpenCL 1.1 loader") <= text.find("Fix: "));
    }
}

#[test]
fn a_cache_with_no_room_is_moved_and_no_driver_disabled() {
    let scratch = Scratch::with("mock good; pocl; mkdir -p $HOME/.cache/pocl/kcache");
    let mut report = scratch.shell("cl-doctor --format json").json();
    // The machine as found becomes the trial, and a copy in which PoCL fails takes its place.
    let sound = report["facts"]["view"].clone();
    let failed = json!({"failed": {"stage": "build", "ending": {"exit": {"code": 1}}}});
    for platform in report["facts"]["view"]["probe"]["together"]["platforms"]
        .as_array_mut()
        .unwrap()
    {
        if platform["name"] != "good" {
            platform["devices"][0]["test"] = failed.clone();
        }
    }
    let cache = sound["pocl_cache"]["path"].as_str().unwrap();
    let own = format!(
        "/var/tmp/pocl-cache-{}",
        report["facts"]["system"]["user"]["uid"]
    );
    let folder = |path: &str| json!({"path": path, "kind": "folder", "writable": true});
    report["facts"]["answers"] = json!({
        "paths": {cache: folder(cache), "/var/tmp": folder("/var/tmp"), &own: {"path": own}},
        "spaces": {cache: {"free_bytes": 1 << 30, "quota_bytes": 300 << 10}, "/var/tmp": {}},
        "trials": [{"changes": [{"set": {"name": "POCL_CACHE_DIR", "value": own}}], "view": sound}],
    });
    let fix = &scratch.replay(&report, "--format json").json()["fixes"][0];
    assert_eq!(
        fix["resolves"],
        json!([format!("work-folder-unusable:{cache}")])
    );
    scratch
        .replay(&report, "")
        .says("has only 300 KiB of space left within your quota");
}
