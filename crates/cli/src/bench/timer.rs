//! Times a row, counts what it asks of wgpu, and prints it.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

/// A row is run this often however slow it is, unless it has used this many times its time.
const FEWEST_RUNS: u32 = 5;

#[derive(Clone, Copy, Serialize)]
pub(super) struct Counts {
    pub(super) dispatches: usize,
    read_backs: usize,
}

/// wgpu logs each call of its API, so this counts burn's kernels as well as ours.
struct Calls([AtomicUsize; 2]);

static CALLS: Calls = Calls([const { AtomicUsize::new(0) }; 2]);

impl log::Log for Calls {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("wgpu_core")
    }

    fn log(&self, record: &log::Record) {
        let line = if self.enabled(record.metadata()) { record.args().to_string() } else { String::new() };
        let call = ["ComputePass::dispatch", "Buffer::map_async"].iter().position(|it| line.starts_with(it));
        call.map(|it| self.0[it].fetch_add(1, Ordering::Relaxed));
    }

    fn flush(&self) {}
}

/// What `work` gives, and what it asks of wgpu. It has to end by reading its result.
pub(super) fn counted<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Counts)> {
    log::set_logger(&CALLS).ok();
    log::set_max_level(log::LevelFilter::Trace);
    let result = work();
    log::set_max_level(log::LevelFilter::Off);
    let [dispatches, read_backs] = CALLS.0.each_ref().map(|it| it.swap(0, Ordering::Relaxed));
    Ok((result?, Counts { dispatches, read_backs }))
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    device: &'a str,
    runs: usize,
    median_ms: f64,
    p95_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    passes: Option<usize>,
    #[serde(flatten)]
    counts: Option<Counts>,
}

pub(super) struct Timer {
    is_json: bool,
    time_a_row: Duration,
}

impl Timer {
    pub(super) fn new(is_json: bool, seconds: u16) -> Self {
        Self { is_json, time_a_row: Duration::from_secs(seconds.into()) }
    }

    /// `run` gives its passes, if it drafts. Its first run only warms up.
    pub(super) fn time(
        &self,
        name: &str,
        device: &str,
        mut run: impl FnMut() -> Result<Option<usize>>,
    ) -> Result<()> {
        let first = counted(&mut run)?;
        // The first run on a GPU also has whatever was waiting there.
        let (passes, counts) = if first.1.dispatches > 0 { counted(&mut run)? } else { first };
        let (started, mut times) = (Instant::now(), Vec::new());
        let share = |runs: usize| if runs < FEWEST_RUNS as usize { FEWEST_RUNS } else { 1 };
        while times.is_empty() || started.elapsed() < self.time_a_row * share(times.len()) {
            let run_started = Instant::now();
            run()?;
            times.push(run_started.elapsed());
        }
        times.sort_unstable();
        let [median_ms, p95_ms] =
            [0.5, 0.95].map(|it| times[(times.len() as f64 * it) as usize].as_micros() as f64 / 1000.0);
        let counts = Some(counts).filter(|it| it.dispatches > 0);
        let notes = passes.map(|it| format!(", {it} passes")).into_iter();
        let notes = notes
            .chain(counts.map(|it| format!(", {} dispatches, {} read-backs", it.dispatches, it.read_backs)));
        let text = format!("{median_ms:>10.2} ms   95% under {p95_ms:.2} ms{}", String::from_iter(notes));
        self.print(name, &Row { name, device, runs: times.len(), median_ms, p95_ms, passes, counts }, &text)
    }

    /// A row that is no time.
    pub(super) fn figure(
        &self,
        name: &str,
        unit: &str,
        value: impl Serialize + std::fmt::Display,
    ) -> Result<()> {
        self.print(name, &json!({ "name": name, unit: value }), &format!("{value:>10} {unit}"))
    }

    /// The most memory that this process has held, where the system tells.
    pub(super) fn peak_memory(&self) -> Result<()> {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak.map_or(Ok(()), |kibibytes: u64| {
            self.figure("peak memory", "megabytes", kibibytes * 1024 / 1_000_000)
        })
    }

    fn print(&self, name: &str, row: &impl Serialize, text: &str) -> Result<()> {
        let line = if self.is_json { serde_json::to_string(row)? } else { format!("{name:<40}{text}") };
        Ok(writeln!(std::io::stdout(), "{line}")?)
    }
}
