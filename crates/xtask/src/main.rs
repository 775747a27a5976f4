//! `cargo xtask ci` sets up what the checks need and runs them all. `cargo xtask serve` runs
//! `trunk serve` with the same set-up, and `cargo xtask pack` builds the page and the npm package.

#![expect(clippy::print_stderr, reason = "a check that is skipped loses no work")]

mod setup;

use std::path::Path;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const WASM: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask is two folders deep"),
    );
    match std::env::args().nth(1).as_deref() {
        Some("ci") => native(&shell).and_then(|()| browser(&shell)),
        Some("native") => native(&shell),
        Some("browser") => browser(&shell),
        Some("serve") => {
            setup::wasm_tools(&shell)?;
            Ok(cmd!(shell, "trunk serve").run()?)
        }
        Some("pack") => {
            setup::wasm_tools(&shell)?;
            cmd!(shell, "trunk build --locked").run()?;
            Ok(cmd!(shell, "npm pack ./dist/forespeak --pack-destination dist").run()?)
        }
        _ => bail!("usage: cargo xtask ci | native | browser | serve | pack"),
    }
}

fn native(shell: &Shell) -> Result<()> {
    // Without an adapter the GPU tests say that they were skipped, and fail in CI.
    if let Err(error) = setup::vulkan_driver(shell) {
        eprintln!("could not install a software Vulkan driver: {error:#}");
    }
    python(shell)?;
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo clippy --locked --package forespeak --no-default-features -- -D warnings").run()?;
    cmd!(shell, "cargo test --locked --workspace --exclude xtask --exclude forespeak-web").run()?;
    Ok(())
}

/// Python only runs peers and makes expected values, so it is linted here and not run.
fn python(shell: &Shell) -> Result<()> {
    let tools = match setup::python_tools(shell) {
        Ok(tools) => tools,
        Err(error) => return skip(shell, "the Python lints", error),
    };
    cmd!(shell, "{tools}/ruff format --check").run()?;
    cmd!(shell, "{tools}/ruff check").run()?;
    Ok(cmd!(shell, "{tools}/mypy").run()?)
}

fn skip(shell: &Shell, checks: &str, error: anyhow::Error) -> Result<()> {
    if shell.var_os("CI").is_some() {
        return Err(error.context(format!("{checks} cannot run")));
    }
    eprintln!("SKIPPED: {checks} cannot run: {error:#}");
    Ok(())
}

fn browser(shell: &Shell) -> Result<()> {
    match setup::browser(shell)
        .and_then(|()| setup::wasm_tools(shell))
        .and_then(|()| setup::python_tools(shell))
    {
        Ok(tools) => shell.set_var("PYTHON", tools.join("python")),
        Err(error) => return skip(shell, "the wasm lints and the browser tests", error),
    }
    cmd!(shell, "npm ci --no-audit --no-fund").run()?;
    cmd!(shell, "npm run lint").run()?;
    cmd!(shell, "cargo clippy --locked --package forespeak-web --target {WASM} -- -D warnings").run()?;
    cmd!(shell, "trunk build --locked").run()?;
    cmd!(shell, "npm test").run()?;
    Ok(())
}
