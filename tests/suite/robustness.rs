//! Damaged machines and rude surroundings still get a report.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::expectation::list;
use crate::scratch::Scratch;

#[test]
fn a_signal_during_a_hung_probe_leaves_nothing_behind() {
    for signal in [Signal::INT, Signal::TERM] {
        let scratch = Scratch::with(
            "mock daemon fault=daemon stage=load; mock bad fault=hang stage=platforms; mkdir tmp",
        );
        let script = ". ./state; TMPDIR=$S/tmp exec cl-doctor --timeout 600";
        let mut doctor = scratch
            .command(script)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while scratch.survivors().len() < 5 {
            assert!(doctor.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(20));
        }
        kill_process(Pid::from_child(&doctor), signal).unwrap();
        assert_eq!(
            std::os::unix::process::ExitStatusExt::signal(&doctor.wait().unwrap()),
            Some(signal.as_raw())
        );
        assert!(scratch.survivors().is_empty());
        assert_eq!(scratch.run("ls -A tmp").stdout, "");
    }
}

#[test]
fn nohup_is_honoured() {
    let scratch = Scratch::with("mock slow delay=1500");
    scratch
        .shell("trap '' HUP; cl-doctor & sleep 0.7; kill -HUP $!; wait $!")
        .exits(0)
        .says("healthy");
}

#[test]
fn it_needs_no_variables_and_no_temporary_folder() {
    let scratch = Scratch::with("mock a; mock b");
    let report = scratch
        .shell("env -i TMPDIR=/proc/none OCL_ICD_VENDORS=$V $F/cl-doctor --format json")
        .exits(0)
        .json();
    assert!(
        list(&report, "devices")
            .iter()
            .all(|device| device["icd"].is_string())
    );
    scratch
        .run("mkdir empty; cl-doctor --root empty")
        .exits(1)
        .says("There is no libOpenCL.so.1");
}

#[test]
fn odd_things_among_the_icd_files_are_reported() {
    let scratch = Scratch::with(
        "mock good; ln -s loop.icd $V/loop.icd; mkdir $V/folder.icd; ln -s /dev/zero $V/zero.bak; truncate -s 8G $V/huge.icd
         head -c 3000 $F/driver.so >$V/binary.icd; echo $S/fifo >$V/fifo.txt; mkfifo fifo
         put cycle-a.so lib/liba.so; put cycle-b.so lib/libb.so; echo liba.so >$V/cycle.icd; export LD_LIBRARY_PATH=$S/lib",
    );
    let report = scratch
        .shell("ulimit -v 2000000; cl-doctor --no-probe --format json")
        .exits(0)
        .json();
    let mut subjects: Vec<_> = crate::expectation::alarms(&report)
        .iter()
        .map(|finding| {
            finding["subject"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
        })
        .collect();
    subjects.sort_unstable();
    assert_eq!(
        subjects,
        ["binary.icd", "folder.icd", "huge.icd", "loop.icd"]
    );
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let scratch = Scratch::with("mock good");
    let ran = scratch
        .shell("set -o pipefail; { sleep 0.2; cl-doctor --format json; } | true")
        .exits(0);
    assert_eq!(ran.stderr, "");
    scratch
        .shell("cl-doctor >/dev/full")
        .exits(2)
        .says("cannot write");
}

#[test]
fn every_command_survives_a_closed_pipe_and_tells_of_a_full_disk() {
    let scratch =
        Scratch::with("pocl; mkdir r; cl-doctor --format json -o r/a.json; echo fine >log");
    for command in [
        "fleet r",
        "log log",
        "--from r/a.json --format prometheus",
        "--format json run -- minimal",
    ] {
        let piped = scratch
            .shell(&format!(
                "set -o pipefail; {{ sleep 0.2; cl-doctor {command}; }} | true"
            ))
            .exits(0);
        assert!(!piped.stderr.contains("panicked"), "{command}");
        scratch
            .shell(&format!("cl-doctor {command} >/dev/full"))
            .exits(2)
            .says("cannot write");
    }
}

#[test]
fn twenty_runs_at_once_agree() {
    let scratch = Scratch::with("mock good; mock bad fault=crash stage=build");
    scratch.shell("for i in $(seq 20); do cl-doctor >out$i & done; wait; md5sum out* | cut -c1-32 | uniq -c; cat out1").says("20 ").says("[verified |");
}

#[test]
fn waiting_for_a_turn_is_not_a_hang() {
    // Together the builds take far longer than one deadline.
    let scratch = Scratch::with("mock slow devices=64 delay=500");
    scratch
        .shell("cl-doctor --timeout 3 --require count=64")
        .exits(0);
}

#[test]
fn ten_times_the_usual_size_works() {
    let scratch = Scratch::with(
        "for i in $(seq 50); do mock d$i; done; export LD_LIBRARY_PATH=$(seq -s: -f $S/lib%g 500)",
    );
    let report = scratch
        .shell("cl-doctor --require count=50 --format json")
        .exits(0)
        .json();
    for device in list(&report, "devices") {
        assert!(
            device["icd"]
                .as_str()
                .unwrap()
                .ends_with(&format!("/{}.icd", device["platform"].as_str().unwrap()))
        );
    }
}

#[test]
fn the_search_finds_one_entry_among_hundreds() {
    let scratch = Scratch::with(
        "put driver-with-needs.so libneedy.so; echo $S/libneedy.so >$V/needy.icd; put middle.so good/libmiddle.so.1
         put base.so good/libbase.so.1; put trap.so lib77/libbase.so.1; export LD_LIBRARY_PATH=$(seq -s: -f $S/lib%g 200):$S/good",
    );
    let ran = scratch
        .shell("cl-doctor")
        .exits(1)
        .says("lib77 out of LD_LIBRARY_PATH")
        .says("[verified |");
    assert!(
        ran.stdout.contains("lib76:")
            && ran.stdout.contains("lib78:")
            && ran.stdout.contains("/good")
    );
}

#[test]
fn time_for_which_the_job_was_suspended_is_no_hang() {
    let scratch = Scratch::with("pocl");
    let script = "cl-doctor --timeout 20 --format json >out & doctor=$!
        until probes=$(cat /proc/$doctor/task/*/children) && test -n \"$probes\"; do sleep .01; done
        kill -STOP $doctor $probes; sleep 21; kill -CONT $doctor $probes; wait $doctor; cat out";
    assert!(
        !scratch
            .shell(script)
            .says("healthy")
            .stdout
            .contains("first_try")
    );
}
