//! Drafting: a masked language model fills in the words of a script.

mod canvas;
mod lexicon;
mod scene;

use burn::tensor::Int;
use forespeak_dialogue::metrics::most_typical;
use forespeak_dialogue::random;
use forespeak_dialogue::script::Script;
use forespeak_dialogue::text::words::words;
use forespeak_nn::language::sampler::{self, Settings, Sheet, Writer};
use forespeak_nn::language::{Batch, LanguageModel, Pretrained, Tokenizer, noise};
pub use forespeak_nn::transformer::Arithmetic;
use forespeak_nn::{read_back, tensor};

use crate::{Bundle, Compute, Error, RequestError, Sampler, Sampling};
pub use canvas::{Canvas, Cell, Layout};
use lexicon::{Lexicon, RULES};
pub use scene::Scene;

/// No canvas has room for more turns of history than this.
pub(crate) const HISTORY_LINES: usize = 24;
/// Roll-outs are many, and have to follow the model's own odds.
pub(crate) const ROLL_OUT_SAMPLING: Sampling =
    Sampling { sampler: Some(Sampler::Parallel), steps: Some(8), temperature: Some(1.0), top_p: Some(1.0) };
/// The most canvases in one pass, which bounds their table of allowed tokens.
const MOST_CANVASES: usize = 64;

/// Is shown each turn's text after each pass, with `░` for each mask.
pub type TextWatcher<'a> = &'a (dyn Fn(Vec<String>) + Sync);

/// A script to draft.
pub struct Job<'a> {
    /// The script.
    pub script: &'a Script,
    /// With `stream`, keys every random choice.
    pub seed: u64,
    /// Tells apart the drafts of one seed.
    pub stream: u32,
}

/// A script's plan, in words.
pub struct Draft {
    /// Each turn's text.
    pub texts: Vec<String>,
    /// The tag that was drawn for the last turn, if that was open.
    pub last_tag: Option<usize>,
    /// The passes that it took.
    pub passes: usize,
    canvas: Canvas,
}

impl Draft {
    /// The draft most like the others, by minimum Bayes risk.
    pub(crate) fn most_typical(drafts: &[Self]) -> Option<usize> {
        let plans: Vec<Vec<String>> = drafts.iter().map(|draft| words(&draft.texts.join(" "))).collect();
        (!drafts.is_empty()).then(|| most_typical(&plans))
    }
}

pub(crate) fn missing_drafter() -> RequestError {
    RequestError::at("draft", "this planner has no drafter, so it plans in outlines only")
}

/// See the [module](self).
pub struct Drafter {
    model: LanguageModel,
    tokenizer: Tokenizer,
    lexicon: Lexicon,
    device_name: String,
}

impl Drafter {
    /// The built-in drafter. Its backbone, 331 MB, is downloaded unless it is in the hub's cache.
    #[cfg(feature = "hub")]
    pub async fn built_in(compute: Compute) -> Result<Self, Error> {
        Self::new(forespeak_hub::open_bundle(crate::model::drafter()?, &Default::default()).await?, compute)
    }

    /// The drafter in a bundle made by `forespeak export`.
    pub fn from_bundle(bundle: &Bundle, compute: Compute) -> Result<Self, Error> {
        Self::new(Pretrained::from_bundle(bundle)?, compute)
    }

    /// A drafter from any supported model. On the CPU it computes in int8.
    pub fn new(pretrained: Pretrained, compute: Compute) -> Result<Self, Error> {
        Self::computing_in(Arithmetic::Int8, pretrained, compute)
    }

    /// The same, computing in `arithmetic` on the CPU.
    pub fn computing_in(
        arithmetic: Arithmetic,
        pretrained: Pretrained,
        compute: Compute,
    ) -> Result<Self, Error> {
        compute.check_kernels()?;
        let mut pretrained = pretrained.for_drafting()?;
        let tokenizer = pretrained.load_tokenizer()?;
        let lexicon = Lexicon::new(&tokenizer, pretrained.vocabulary.take())?;
        let model = pretrained.into_model_in(arithmetic, &compute.device)?.restrict(&lexicon.tokens);
        Ok(Self { model, tokenizer, lexicon, device_name: compute.name })
    }

    /// What it runs on.
    pub fn device_name(&self) -> &str {
        &self.device_name
    }

    /// Its network, which has a column for each token of [`Self::vocabulary`].
    pub fn model(&self) -> &LanguageModel {
        &self.model
    }

    /// The tokens that it writes, in rising order.
    pub fn vocabulary(&self) -> &[i32] {
        &self.lexicon.tokens
    }

    /// How it lays scripts out.
    pub fn layout(&self) -> Layout<'_> {
        Layout { tokenizer: &self.tokenizer, window: self.model.window() }
    }

    /// Drafts every job, in as few batches as fit the device. `watcher` is shown the first.
    pub async fn draft(
        &self,
        jobs: &[Job<'_>],
        sampling: Sampling,
        watcher: Option<TextWatcher<'_>>,
    ) -> Result<Vec<Draft>, Error> {
        let lay_out =
            |job: &Job| self.layout().lay_out(job.script, &mut random(&[job.seed, job.stream.into()]));
        let canvases = jobs.iter().map(lay_out).collect::<Result<Vec<_>, _>>()?;
        let longest = canvases.iter().map(|canvas| canvas.tokens.len()).max().unwrap_or(0);
        let most = self.model.canvases_in_a_pass(longest).min(MOST_CANVASES);
        let mut drafts = Vec::new();
        for (jobs, canvases) in jobs.chunks(most).zip(canvases.chunks(most)) {
            let watcher = watcher.filter(|_| drafts.is_empty());
            drafts.extend(self.fill(jobs, canvases, settings(sampling), watcher).await?);
        }
        Ok(drafts)
    }

    async fn fill(
        &self,
        jobs: &[Job<'_>],
        canvases: &[Canvas],
        settings: Settings,
        watcher: Option<TextWatcher<'_>>,
    ) -> Result<Vec<Draft>, Error> {
        let (device, columns) = (&self.model.device(), self.lexicon.tokens.len());
        let allowed = jobs.iter().flat_map(|job| self.lexicon.allowed(job.script));
        let writer = Writer {
            model: &self.model,
            tokens: tensor::<1, Int, _>(self.lexicon.tokens.clone(), [columns], device),
            allowed: tensor(allowed, [jobs.len() * RULES, columns], device),
            mask_token: self.tokenizer.mask,
            settings,
        };
        let sheet = |(index, (job, canvas)): (usize, (&Job, &Canvas))| Sheet {
            tokens: canvas.tokens.clone(),
            rules: canvas.cells.iter().map(|&cell| (index * RULES + lexicon::rule(cell)) as u32).collect(),
            stream: ((job.seed ^ (job.seed >> 32)) as u32).wrapping_mul(0x9e37_79b9).wrapping_add(job.stream),
            passes: 0,
        };
        let mut sheets: Vec<Sheet> = jobs.iter().zip(canvases).enumerate().map(sheet).collect();
        let show = |sheets: &[Sheet]| {
            watcher.inspect(|watcher| watcher(canvases[0].texts(&sheets[0].tokens, &self.tokenizer)));
        };
        writer.fill(&mut sheets, watcher.map(|_| &show as sampler::Watcher)).await?;
        let draft = |(canvas, Sheet { tokens, passes, .. }): (&Canvas, Sheet)| {
            let tag = canvas.cells.iter().rposition(|&cell| cell == Cell::OpenTag);
            Draft {
                texts: canvas.texts(&tokens, &self.tokenizer),
                last_tag: tag.and_then(|at| self.lexicon.tag_of(tokens[at])),
                passes,
                canvas: Canvas { tokens, ..canvas.clone() },
            }
        };
        Ok(canvases.iter().zip(sheets).map(draft).collect())
    }

    /// How likely the drafter finds a draft's pinned tokens, given the words that it wrote around
    /// them: the geometric mean of their probabilities. 1 if it could write none of them.
    pub(crate) async fn fit(&self, draft: &Draft) -> Result<f32, Error> {
        let Canvas { tokens, cells, .. } = &draft.canvas;
        let (mut masked, mut rows, mut truth) = (tokens.clone(), Vec::new(), Vec::new());
        for at in (0..tokens.len()).filter(|&at| cells[at] == Cell::Pinned) {
            if let Ok(column) = self.lexicon.tokens.binary_search(&tokens[at]) {
                masked[at] = self.tokenizer.mask;
                rows.push((0, at));
                truth.push(column as i32);
            }
        }
        if rows.is_empty() {
            return Ok(1.0);
        }
        let sigma = noise::sigma(rows.len() as f32 / tokens.len() as f32);
        let states = self.model.states(Batch::new(&[&masked], vec![sigma], &self.model.device()), &rows);
        let mut surprise = 0.0;
        for (lot, logits) in self.model.logits(&states) {
            surprise += read_back::<f32, 1, _>(noise::cross_entropy(logits, &truth[lot]).sum()).await?[0];
        }
        Ok((-surprise / rows.len() as f32).exp())
    }
}

fn settings(sampling: Sampling) -> Settings {
    let (sampler, steps) = match sampling.sampler.unwrap_or_default() {
        Sampler::Parallel => (sampler::Sampler::Parallel, 32),
        Sampler::FirstHitting => (sampler::Sampler::FirstHitting, 1),
        Sampler::Analytic => (sampler::Sampler::Analytic, 1024),
    };
    Settings {
        sampler,
        steps: sampling.steps.unwrap_or(steps),
        temperature: sampling.temperature.unwrap_or(0.8),
        top_p: sampling.top_p.unwrap_or(0.9),
    }
}
