//! Shrinks the release binary with the linker flags that work on this machine.

use std::env;
use std::path::Path;
use std::process::Command;

/// GNU ld cannot fold identical code, and glibc before 2.36 cannot load packed relocations.
const LINKER_FLAGS: [&str; 2] = ["-Wl,--icf=all", "-Wl,-z,pack-relative-relocs"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let get_variable = |name| env::var(name).unwrap_or_default();
    let is_native_linux = cfg!(target_os = "linux") && get_variable("HOST") == get_variable("TARGET");
    if is_native_linux && get_variable("PROFILE") == "release" {
        for flag in LINKER_FLAGS.into_iter().filter(|flag| probe_linker_flag(flag) == Some(true)) {
            println!("cargo::rustc-link-arg-bins={flag}");
        }
    }
}

/// Whether an empty program that is linked with `flag` runs.
fn probe_linker_flag(flag: &str) -> Option<bool> {
    let program = Path::new(&env::var_os("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let linked =
        rustc.arg(&source).arg("-o").arg(&program).arg(format!("-Clink-arg={flag}")).output().ok()?;
    Some(linked.status.success() && Command::new(&program).output().ok()?.status.success())
}
