//! `run` changes nothing for the program. What it diagnoses is in installs.toml.

use serde_json::json;

use crate::expectation::each;
use crate::scratch::Scratch;

/// `$R` is nothing, or `cl-doctor run`.
const AWKWARD: [&str; 22] = [
    "$R sh -c 'test -e /proc/self/fd/0; echo $?' <&-",
    r#"echo typed | $R sh -c 'echo ran >>count; read line; printf "<%s>" "$line" "$@"' sh -v 'a b' ''; cat count; rm count"#,
    "$R cat $F/opener | cksum; $R sh -c 'echo out; echo err >&2' 2>err; head -n 1 err",
    "$R seq 100000 | { sleep 1; cksum; }",
    "$R sh -c 'yes; echo $? >code' | head -n 1; cat code",
    "$R ls /proc/self/fd 7</dev/null; $R sh -c 'ls /proc/self/fd'",
    "$R stat -Lc %F /dev/stdin /dev/stdout >out; cat out",
    r#"echo q | script -qec "$R sh -c 'read key; { echo \$key; readlink /proc/\$\$/fd/[02] | uniq | wc -l; stty -a <&2 | grep -c [^-]opost; } >out'" /dev/null >/dev/null; cat out"#,
    "$R grep -E 'Sig(Ign|Blk)' /proc/self/status",
    "trap '' HUP PIPE USR1; $R grep SigIgn /proc/self/status",
    "env --ignore-signal=CHLD --block-signal=USR2 $R grep -E 'Sig(Ign|Blk)' /proc/self/status",
    "$R ./signalled & signal USR1 $!",
    "$R ./signalled & signal TERM $!",
    "setsid $R ./signalled & signal TERM -$!",
    "nohup $R ./signalled & signal HUP $!",
    r#"$R env LD_PRELOAD=$F/storage.so sh -c 'echo started $GLIBC_TUNABLES; opener; echo $?'"#,
    "$R env LD_PRELOAD=$F/storage.so ./script a; $R env LD_PRELOAD=$F/storage.so cat /proc/self/comm",
    "$R sh -c 'sanitized; echo $?'",
    "$R small-stack",
    "$R sh -c 'ulimit -n 20; ulimit -f 1; sh -c \"echo limited\"'",
    "$R sh -c 'env -i /usr/bin/env | grep -v -e ^LD_AUDIT -e ^CL_DOCTOR; exit 3'",
    "rm -f late; $R sh -c '(sleep 7; /bin/true 2>late; awk \"BEGIN { system(\\\"true\\\") }\" 2>>late; echo end >>late) >&- 2>&- &'; until grep -s end late; do sleep .2; done; cat late",
];

#[test]
fn awkward_programs_behave_as_they_do_alone() {
    let setup = r#"pocl; printf '#!/bin/sh\necho $0 $1\n' >script
        printf '%s\n' '#!/bin/bash' 'trap "echo got" USR1 TERM; touch up; for i in {1..12}; do read -t .25 <>fifo; done; echo done' >signalled
        mkfifo fifo; chmod +x script signalled"#;
    let signal = "signal() { until rm up 2>/dev/null; do sleep .05; done; kill -$1 -- $2; wait; }";
    each(
        &AWKWARD,
        |script| script,
        |script| {
            let scratch = Scratch::with(setup);
            let [alone, watched] = ["", "cl-doctor -o report run --"]
                .map(|prefix| scratch.shell(&format!("{signal}; R='{prefix}'; {script}")));
            assert!(
                !alone.stdout.is_empty() || script.contains("exit 3"),
                "{alone:?}"
            );
            assert_eq!(
                (alone.stdout, alone.stderr),
                (watched.stdout, watched.stderr)
            );
            if script.contains("exit 3") {
                scratch.run("cat report").says("exited with status 3");
            }
        },
    );
}

#[test]
fn the_report_takes_standard_output_only_in_a_format_for_programs() {
    let scratch = Scratch::with("pocl");
    let ran = scratch
        .shell("cl-doctor run echo data")
        .exits(0)
        .says("never asked");
    assert_eq!(ran.stdout, "data\n");
    let ran = scratch.shell("cl-doctor run --format json echo data");
    assert_eq!(
        (&ran.json()["verdict"], ran.stderr.as_str()),
        (&json!("unknown"), "data\n")
    );
    scratch
        .shell("cl-doctor -o gone/report run touch ran")
        .exits(2)
        .says("cannot write");
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_program_with_much_thread_storage_is_watched_and_a_sanitized_one_is_not() {
    let scratch = Scratch::with("pocl");
    scratch
        .shell("cl-doctor run env LD_PRELOAD=$F/storage.so POCL_DEVICES=none opener")
        .exits(1)
        .says("POCL_DEVICES=none hides");
    scratch
        .shell("cl-doctor run sanitized")
        .exits(0)
        .says("it has a sanitizer");
}

#[test]
fn a_failure_is_found_in_a_trace_that_is_full() {
    let scratch = Scratch::with("pocl");
    let script = r#"cl-doctor run sh -c 'truncate -s 50M ${LD_AUDIT%/*}/trace; opener; POCL_DEVICES=none opener; cp ${LD_AUDIT%/*}/trace .'"#;
    scratch.shell(script);
    let calls = scratch.run("tail -c +50M trace | grep -aoE 'cl(GetDeviceIDs|CreateContext)'");
    assert_eq!(calls.stdout, "clGetDeviceIDs\n");
}

#[test]
fn a_build_that_lacks_the_link_gets_its_package() {
    let scratch = Scratch::with("printf '#include <CL/cl.h>\n' >a.c");
    for build in ["gcc -nostdinc -I. -c a.c", "ld -nostdlib -lOpenCL"] {
        scratch
            .shell(&format!("cl-doctor run -- {build}"))
            .exits(1)
            .says("loader-link-missing");
    }
    scratch
        .shell("cl-doctor run -- ld -nostdlib -lother")
        .exits(0);
}

#[test]
fn a_program_that_cannot_run_is_an_error() {
    let scratch = Scratch::with("touch plain");
    scratch
        .shell("cl-doctor run no-such-program")
        .exits(2)
        .says("cannot run no-such-program");
    scratch
        .shell("cl-doctor run ./plain")
        .exits(2)
        .says("Permission denied");
}

#[test]
fn an_interrupt_gives_the_report_so_far_and_leaves_no_files() {
    let scratch = Scratch::with("pocl; mkdir tmp; launcher opener 'kill -INT $PPID' 'sleep 0.5'");
    scratch
        .shell("TMPDIR=$S/tmp cl-doctor run ./start")
        .exits(0)
        .says("healthy");
    assert_eq!(scratch.run("ls tmp").stdout, "");
}

#[test]
fn a_crash_is_put_down_to_its_library() {
    let scratch = Scratch::with("mock bad fault=crash stage=context");
    let report = scratch
        .shell("cl-doctor run --format json opener")
        .exits(1)
        .json();
    let crash = &report["facts"]["trace"]["processes"][0]["crash"];
    assert_eq!(crash["signal"], "SIGSEGV");
    assert!(crash["library"].as_str().unwrap().ends_with("/libbad.so"));
}

#[test]
fn a_crash_in_the_watchers_own_query_is_not_the_programs() {
    // The test driver has no function for the query that follows a failed build.
    let scratch = Scratch::with("mock bad fault=error stage=build");
    scratch
        .shell("cl-doctor run opener")
        .says("cl-doctor's fault and not the program's");
}

#[test]
fn a_report_of_a_run_has_no_arguments_and_replays() {
    let scratch =
        Scratch::with("pocl; launcher 'export POCL_DEVICES=none' 'echo \"cannot open $1\"' opener");
    let ran = scratch
        .shell("cl-doctor report --format json run ./start hunter")
        .exits(0);
    assert!(!ran.stdout.contains("hunter"), "{}", ran.stdout);
    scratch
        .replay(&ran.json(), "")
        .exits(1)
        .says("POCL_DEVICES");
}

#[test]
fn a_sandbox_is_blamed_for_what_it_hides() {
    let scratch = Scratch::with("pocl");
    let mut report = scratch
        .shell("TYPE=4 cl-doctor run --format json opener")
        .json();
    let process = &mut report["facts"]["trace"]["processes"][0];
    process["launchers"] = json!(["/opt/app/start", "/usr/bin/bwrap"]);
    process["missing_paths"] = json!(["/etc/OpenCL/vendors"]);
    scratch
        .replay(&report, "")
        .exits(1)
        .says("Add --ro-bind /etc/OpenCL /etc/OpenCL to bwrap's arguments in /opt/app/start");
}

#[test]
fn a_program_that_cannot_be_watched_gets_the_checks_of_app() {
    let scratch = Scratch::with("mock good");
    let mut report = scratch.shell("cl-doctor run --format json opener").json();
    report["facts"]["trace"]["processes"] = json!([]);
    report["facts"]["trace"]["blind_spot"] = json!("refused");
    scratch
        .replay(&report, "")
        .says("Only the program's files were examined");
}

#[test]
fn a_failure_in_a_queue_is_marked_under_run_though_nothing_was_built() {
    Scratch::with("pocl")
        .shell("EARLY=1 cl-doctor run opener")
        .says("opener (your program) ok . . ok - NO");
}

#[test]
fn the_terminals_devices_are_named_only_if_the_program_has_fewer() {
    let run = |setting: &str| {
        Scratch::with(&format!(
            "pocl; launcher 'export {setting}' 'minimal; exit 1'"
        ))
        .shell("cl-doctor run ./start")
    };
    run("POCL_DEVICES=none").says("In your terminal, 1 device works.");
    let said = run("POCL_DEVICES=basic")
        .says("sets POCL_DEVICES=basic")
        .stderr;
    assert!(!said.contains("In your terminal"), "{said}");
}
