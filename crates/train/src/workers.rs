//! Work on a given number of threads. Jobs that wait for an LLM want more threads than there are cores.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use burn::tensor::Device;

/// The jobs that `device` gains by doing at once.
pub(crate) fn on(device: &Device) -> usize {
    if device.clone().inner() == Device::flex() { rayon::current_num_threads() } else { 1 }
}

/// The result of each job, in order. After an error no more are started.
pub(crate) fn map<T: Send, R: Send>(
    threads: usize,
    jobs: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if threads <= 1 {
        return jobs.map(work).collect();
    }
    let (jobs, has_failed) = (Mutex::new(jobs.enumerate()), AtomicBool::new(false));
    let next = || jobs.lock().ok()?.next().filter(|_| !has_failed.load(Ordering::Relaxed));
    let run = |(index, job)| (index, work(job).inspect_err(|_| has_failed.store(true, Ordering::Relaxed)));
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|_| scope.spawn(|| std::iter::from_fn(next).map(run).collect::<Vec<_>>()))
            .collect();
        workers
            .into_iter()
            .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
