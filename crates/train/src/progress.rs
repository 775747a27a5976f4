//! Progress on stderr.

use indicatif::{ProgressBar, ProgressStyle};

/// Prints a line to stderr. Unlike `eprintln!`, it does not panic if stderr is closed or its disk is full.
#[macro_export]
macro_rules! print_status {
    ($($argument:tt)*) => {{
        use ::std::io::Write as _;
        ::std::writeln!(::std::io::stderr(), $($argument)*).ok();
    }};
}

/// A bar on a terminal; elsewhere, a line at every twentieth of the way.
pub(crate) struct Progress {
    bar: ProgressBar,
}

impl Progress {
    pub(crate) fn new(name: &str, done: usize, total: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix:>10} {wide_bar} {pos}/{len} {eta} {msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(total as u64).with_style(style).with_prefix(name.to_owned());
        Self { bar: bar.with_position(done as u64) }
    }

    /// Counts one step. `note` is called only when it will be shown.
    pub(crate) fn advance(&self, note: impl FnOnce() -> String) {
        self.bar.inc(1);
        let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
        let period = if self.bar.is_hidden() { total.div_ceil(20) } else { total.div_ceil(500) };
        if done.is_multiple_of(period) || done == total {
            self.bar.set_message(note());
            if self.bar.is_hidden() {
                print_status!(
                    "{} {done}/{total} {}s {}",
                    self.bar.prefix(),
                    self.bar.elapsed().as_secs(),
                    self.bar.message()
                );
            }
        }
    }
}
