//! Lists the checks, and builds the watcher, the library that `cl-doctor run` has ld.so put in each process.

use std::env::var;
use std::process::Command;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn main() -> Outcome {
    list_checks()?;
    build_watcher()
}

/// Each `checks/FOLDER/ID.rs` with its page, so that one without a page or a `mod` line does not compile.
fn list_checks() -> Outcome {
    println!("cargo::rerun-if-changed=checks");
    let mut entries = Vec::new();
    for folder in std::fs::read_dir("checks")? {
        for file in folder?.path().read_dir().into_iter().flatten() {
            let path = file?.path().display().to_string();
            let name = path
                .strip_prefix("checks/")
                .and_then(|name| name.strip_suffix(".rs"));
            let Some((folder, id)) = name
                .and_then(|name| name.split_once('/'))
                .filter(|(_, id)| !id.starts_with('.'))
            else {
                continue;
            };
            let page =
                format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/checks/{folder}/{id}.md")"#);
            entries.push(format!(
                "{folder}::{id}::CHECK.with_page({folder:?}, include_str!({page}))"
            ));
        }
    }
    // The same sources must give the same binary.
    entries.sort();
    let list = format!("[{}]", entries.join(",\n"));
    Ok(std::fs::write(
        format!("{}/checks.rs", var("OUT_DIR")?),
        list,
    )?)
}

fn build_watcher() -> Outcome {
    println!("cargo::rerun-if-changed=src/watch/watcher");
    println!("cargo::rustc-check-cfg=cfg(watcher)");
    let output = format!("{}/watcher.so", var("OUT_DIR")?);
    let is_supported = ["x86_64", "aarch64"].contains(&var("CARGO_CFG_TARGET_ARCH")?.as_str())
        && var("CARGO_CFG_TARGET_OS")? == "linux"
        && var("CARGO_CFG_TARGET_ENV")? == "gnu";
    if !is_supported {
        // `run` then says that it cannot watch.
        return Ok(std::fs::write(output, [])?);
    }
    // Under `cargo clippy` the wrapper is clippy, which then sees the watcher too.
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let mut compiler = var("RUSTC_WORKSPACE_WRAPPER")
        .into_iter()
        .chain([var("RUSTC")?]);
    let first = compiler.find(|word| !word.is_empty());
    let mut rustc = Command::new(first.ok_or("no compiler is named")?);
    rustc.args(compiler);
    rustc.args([
        "src/watch/watcher/lib.rs",
        "--crate-name=watcher",
        "--crate-type=cdylib",
        "--edition=2024",
        "--cfg=watcher",
    ]);
    rustc.args(["-Cpanic=abort", "-Copt-level=2", "-Clto", "-Cstrip=symbols"]);
    // With no libc of its own, it fits any glibc and takes none of the program's thread storage.
    rustc.args(["-Clink-arg=-nostdlib", "-Clink-arg=-Wl,-z,defs"]);
    if var("CARGO_CFG_TARGET_ARCH")? == "aarch64" {
        // The helpers that choose atomic instructions at run time call libc's getauxval.
        rustc.arg("-Ctarget-feature=-outline-atomics");
    }
    rustc.args(["--target", &var("TARGET")?, "-o", &output]);
    if let Ok(linker) = var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    if !rustc.status()?.success() {
        return Err("the watcher did not build".into());
    }
    Ok(())
}
