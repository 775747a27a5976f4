//! Installs what the checks need and the machine lacks. Tools go under `target/tools`; only system
//! packages are installed outside the project.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::WASM;

const NODE_MAJOR_VERSION: u32 = 26;
const TRUNK: &str = "0.22.1";
const PYTHON_TOOLS: [&str; 3] = ["mypy==2.5.0", "ruff==0.17.9", "openai==3.80.0"];
const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

fn search_path(shell: &Shell) -> Vec<PathBuf> {
    env::split_paths(&shell.var_os("PATH").unwrap_or_default()).collect()
}

fn find(shell: &Shell, program: &str) -> Option<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    search_path(shell).into_iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
}

fn put_first_on_path(shell: &Shell, folder: PathBuf) -> Result<()> {
    shell.set_var("PATH", env::join_paths([folder].into_iter().chain(search_path(shell)))?);
    Ok(())
}

fn apt_install(shell: &Shell, packages: &[&str]) -> Result<()> {
    ensure!(find(shell, "apt-get").is_some(), "install {} with your package manager", packages.join(" and "));
    let launcher = if cmd!(shell, "id -u").quiet().read()? == "0" { "env" } else { "sudo" };
    cmd!(shell, "{launcher} apt-get update --quiet").run()?;
    cmd!(shell, "{launcher} DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends {packages...}").run()?;
    Ok(())
}

/// Mesa's software Vulkan driver, on a Linux machine that has no driver at all.
pub(crate) fn vulkan_driver(shell: &Shell) -> Result<()> {
    let has_driver =
        Path::new("/usr/share/vulkan/icd.d").read_dir().is_ok_and(|mut files| files.next().is_some());
    if cfg!(target_os = "linux") && !has_driver {
        apt_install(shell, &["mesa-vulkan-drivers", "libvulkan1"])?;
    }
    Ok(())
}

/// Ruff, mypy and the OpenAI client, in a virtual environment. Gives the folder of its programs.
pub(crate) fn python_tools(shell: &Shell) -> Result<PathBuf> {
    let environment = shell.current_dir().join("target/tools/python");
    let programs = environment.join(if cfg!(windows) { "Scripts" } else { "bin" });
    if !programs.exists() {
        cmd!(shell, "python3 -m venv {environment}").run()?;
    }
    cmd!(shell, "{programs}/pip install --quiet {PYTHON_TOOLS...}").run()?;
    Ok(programs)
}

/// Checks for Node.js, and installs curl and a Chromium whose path is then in `CHROMIUM`.
pub(crate) fn browser(shell: &Shell) -> Result<()> {
    let node_version = cmd!(shell, "node --print parseInt(process.versions.node)").quiet().read();
    ensure!(
        node_version.is_ok_and(|major| major.parse().is_ok_and(|major: u32| major >= NODE_MAJOR_VERSION)),
        "install Node.js {NODE_MAJOR_VERSION} or later"
    );
    if find(shell, "curl").is_none() {
        apt_install(shell, &["curl"])?;
    }
    if shell.var_os("CHROMIUM").is_none() {
        let installed = || BROWSERS.iter().find_map(|name| find(shell, name));
        if installed().is_none() {
            apt_install(shell, &["chromium"])
                .context("no Chromium on PATH: set CHROMIUM to a browser's path")?;
        }
        shell.set_var("CHROMIUM", installed().context("no Chromium on PATH")?);
    }
    Ok(())
}

/// Installs the wasm target, and puts Trunk, wasm-bindgen and wasm-opt on the shell's PATH.
pub(crate) fn wasm_tools(shell: &Shell) -> Result<()> {
    let tools = shell.current_dir().join("target/tools");
    put_first_on_path(shell, tools.join("bin"))?;
    cmd!(shell, "rustup target add {WASM}").run()?;
    let package_id = cmd!(shell, "cargo pkgid wasm-bindgen").quiet().read()?;
    let bindgen_version = package_id.rsplit('@').next().unwrap_or_default();
    for [package, version, binary] in
        [["trunk", TRUNK, "trunk"], ["wasm-bindgen-cli", bindgen_version, "wasm-bindgen"]]
    {
        let installed = cmd!(shell, "{binary} --version").quiet().ignore_stderr().read();
        if installed.is_ok_and(|line| line.split_whitespace().any(|word| word == version)) {
            continue;
        }
        // Compiling the tools takes far longer than running them.
        let install = cmd!(
            shell,
            "cargo install {package} --version {version} --bin {binary} --locked --debug --root {tools}"
        );
        install.env("CARGO_PROFILE_DEV_DEBUG", "false").run()?;
    }
    // Trunk otherwise downloads wasm-opt, which needs access beyond the package registries.
    if find(shell, "micromamba").is_some() {
        let prefix = tools.join("binaryen");
        if !prefix.exists() {
            cmd!(shell, "micromamba create --yes --quiet --prefix {prefix} --channel conda-forge binaryen")
                .run()?;
        }
        put_first_on_path(shell, prefix.join("bin"))?;
        shell.set_var("TRUNK_OFFLINE", "true");
    }
    Ok(())
}
