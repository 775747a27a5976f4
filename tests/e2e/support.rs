//! What the tests share.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use forespeak::{Answer, Compute, DeviceChoice, Planner, Request};
use forespeak_hub::Source;
use forespeak_nn::language::Pretrained;
use pollster::block_on;
use serde_json::Value;

/// Turns a hang into a failure. It is no measure of speed.
pub(crate) const PROCESS_TIMEOUT: Duration = Duration::from_secs(90);

static PLANNER: LazyLock<Planner> = LazyLock::new(|| block_on(Planner::starter(DeviceChoice::Cpu)).unwrap());

pub(crate) fn planner() -> &'static Planner {
    &PLANNER
}

pub(crate) fn plan(request: &Request) -> Answer {
    block_on(planner().plan(request)).unwrap()
}

/// The act of a bargaining move.
pub(crate) fn act(answer: &Answer) -> forespeak::Act {
    answer.next_move.act.built_in().unwrap()
}

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Says that a test cannot run, past the harness's capture. In CI that is a failure.
#[expect(clippy::explicit_write, reason = "the harness captures `eprintln!`")]
pub(crate) fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "this test must run in CI: {reason}");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    writeln!(std::io::stderr(), "SKIPPED {test}: {reason}").unwrap();
}

/// A file of the data that is not distributed with the project.
pub(crate) fn shared(path: &str) -> Option<PathBuf> {
    let file = std::env::var_os("FORESPEAK_SHARED")
        .map_or_else(|| root().join("../shared"), PathBuf::from)
        .join(path);
    if !file.exists() {
        skip(&format!("there is no {path} under ../shared or FORESPEAK_SHARED"));
    }
    file.exists().then_some(file)
}

/// A file or folder of the tiny models that PyTorch saved.
pub(crate) fn pytorch(name: &str) -> String {
    path(&root(), &format!("tests/stored/pytorch/{name}"))
}

pub(crate) fn path(folder: &Path, name: &str) -> String {
    folder.join(name).to_str().unwrap().into()
}

/// Copies the files of a folder of `tests/stored`.
pub(crate) fn copy_stored(name: &str, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for file in root().join("tests/stored").join(name).read_dir().unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

pub(crate) fn open(name: &str) -> Pretrained {
    block_on(forespeak_hub::open(&Source::new(name.as_ref(), None).unwrap(), &Default::default())).unwrap()
}

/// The CPU, and wgpu if there is an adapter.
pub(crate) fn devices() -> impl Iterator<Item = Compute> {
    [Compute::cpu()].into_iter().chain(gpu())
}

pub(crate) fn gpu() -> Option<Compute> {
    block_on(Compute::open(DeviceChoice::Gpu)).inspect_err(|error| skip(&error.to_string())).ok()
}

/// The command, with all three streams piped.
pub(crate) fn forespeak(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_forespeak"));
    command
        .current_dir(root())
        .args(arguments)
        .env_remove("OPENAI_API_KEY")
        .env_remove("FORESPEAK_LLM_KEY")
        .env_remove("FORESPEAK_API_KEY")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub(crate) fn run(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    feed(&mut forespeak(arguments), input)
}

pub(crate) fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.spawn().unwrap();
    // It may refuse its flags, and end, before it reads.
    child.stdin.take().unwrap().write_all(input.as_ref()).ok();
    child.wait_with_output().unwrap()
}

/// Waits for `child`, and kills it after [`PROCESS_TIMEOUT`].
pub(crate) fn wait_for_exit(child: &mut Child) -> ExitStatus {
    let deadline = Instant::now() + PROCESS_TIMEOUT;
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            child.kill().unwrap();
            panic!("the process did not exit within {PROCESS_TIMEOUT:?}");
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    child.wait().unwrap()
}

/// As [`wait_for_exit`], for a process whose output fits in its pipes' buffers.
pub(crate) fn wait_for_output(mut child: Child) -> Output {
    wait_for_exit(&mut child);
    child.wait_with_output().unwrap()
}

pub(crate) fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

pub(crate) fn json_lines(output: &Output) -> Vec<Value> {
    assert!(!output.stdout.is_empty(), "{}", text(&output.stderr));
    text(&output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
