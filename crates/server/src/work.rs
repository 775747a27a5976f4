//! Where planning runs. Moves take a core each; what needs a language model waits in a line of its
//! own, so that it holds up no move, and drafts that wait together share their passes.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::task::Poll;

use forespeak::{Answer, PlannedTurn, Planner, Request};
use futures_lite::FutureExt;
use pollster::block_on;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{Semaphore, oneshot};

use crate::failure::Failure;

/// The most requests in a batch, and the most that wait for one.
const BATCH: usize = 16;
const LINE: usize = 2 * BATCH;

/// Takes the plan after each of the drafter's passes.
pub(crate) type Steps = tokio::sync::mpsc::UnboundedSender<Vec<PlannedTurn>>;

struct Job {
    request: Request,
    steps: Option<Steps>,
    caller: oneshot::Sender<Result<Answer, Failure>>,
}

pub(crate) struct Work {
    pub(crate) planner: Arc<Planner>,
    cores: Arc<Semaphore>,
    /// A fixed number, because the allocator keeps memory for each thread that has planned.
    threads: ThreadPool,
    line: mpsc::SyncSender<Job>,
}

/// Does `job` on a thread that may block. If it panics, only its own request fails.
pub(crate) async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(job).await.map_err(|_| Failure::crashed())?
}

impl Work {
    pub(crate) fn new(planner: Planner) -> io::Result<Self> {
        // After a panic the caller's channel closes, which tells it.
        let threads = ThreadPoolBuilder::new().panic_handler(drop).build().map_err(io::Error::other)?;
        let (planner, (line, jobs)) = (Arc::new(planner), mpsc::sync_channel::<Job>(LINE));
        let own = planner.clone();
        std::thread::spawn(move || {
            while let Ok(first) = jobs.recv() {
                let waiting = [first].into_iter().chain(jobs.try_iter()).filter(|it| !it.caller.is_closed());
                let (watched, rest): (Vec<Job>, _) = waiting.take(BATCH).partition(|it| it.steps.is_some());
                for batch in watched.into_iter().map(|it| vec![it]).chain([rest]) {
                    catch_unwind(AssertUnwindSafe(|| answer_together(&own, batch))).ok();
                }
            }
        });
        Ok(Self { planner, cores: Arc::new(Semaphore::new(threads.current_num_threads())), threads, line })
    }

    /// Does `job` once a core is free. If the caller leaves before that, it is never begun.
    pub(crate) async fn on_a_core<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Planner) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (core, planner) = (self.cores.clone().acquire_owned().await, self.planner.clone());
        let (caller, result) = oneshot::channel();
        self.threads.spawn(move || drop((caller.send(job(&planner)), core)));
        result.await.map_err(|_| Failure::crashed())?
    }

    /// Parses a request and answers it.
    pub(crate) async fn plan(
        &self,
        json: String,
        steps: Option<Steps>,
    ) -> Result<(Request, Answer), Failure> {
        let at_once = move |planner: &Planner| {
            let request = Request::from_json(&json)?;
            if planner.replier().is_some() || (request.needs_drafter() && planner.drafter().is_some()) {
                planner.read(&request)?;
                return Ok((request, None));
            }
            let answer = block_on(planner.plan(&request))?;
            Ok((request, Some(answer)))
        };
        let (request, answer) = self.on_a_core(at_once).await?;
        if let Some(answer) = answer {
            return Ok((request, answer));
        }
        let (caller, answer) = oneshot::channel();
        self.line
            .try_send(Job { request: request.clone(), steps, caller })
            .map_err(|_| Failure::overloaded())?;
        Ok((request, answer.await.map_err(|_| Failure::crashed())??))
    }
}

/// It gives up between passes once every caller has left.
fn answer_together(planner: &Planner, batch: Vec<Job>) {
    let requests: Vec<Request> = batch.iter().map(|it| it.request.clone()).collect();
    let planning = async {
        Some(match &batch[..] {
            [Job { request, steps: Some(steps), .. }] => {
                let tell = |plan: &[PlannedTurn]| drop(steps.send(plan.into()));
                planner.plan_watched(request, Some(&tell)).await.map(|it| vec![it])
            }
            _ => planner.plan_batch(&requests).await,
        })
    };
    let all_left = std::future::poll_fn(|_| {
        if batch.iter().all(|it| it.caller.is_closed()) { Poll::Ready(None) } else { Poll::Pending }
    });
    match block_on(all_left.or(planning)) {
        None => {}
        Some(Ok(answers)) => {
            for (Job { request, caller, .. }, mut answer) in batch.into_iter().zip(answers) {
                if !caller.is_closed() {
                    let worded = planner.voice(None, &request, &mut answer);
                    caller.send(worded.map(|()| answer).map_err(Failure::from)).ok();
                }
            }
        }
        // One request's fault is not the others'.
        Some(Err(_)) if batch.len() > 1 => {
            batch.into_iter().for_each(|it| answer_together(planner, vec![it]))
        }
        Some(Err(error)) => {
            let failure = Failure::from(error);
            batch.into_iter().for_each(|it| drop(it.caller.send(Err(failure.clone()))));
        }
    }
}
