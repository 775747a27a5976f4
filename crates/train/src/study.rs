//! PADPP's experiment: one network against a DDQN for each preference, beside the other learners and the
//! ablations, over several seeds.

use std::fmt;

use anyhow::Result;
use forespeak::{Bundle, ByObjective, Planner, Strategy};
use indexmap::IndexMap;
use serde::Serialize;

use crate::arena::{Arena, Case};
use crate::checkpoint::write_atomically;
use crate::eval::{Baseline, Estimate, Evaluation, Player, Protocol, Shard, Transcript, simplex, table};
use crate::padpp::{Algorithm, Teacher};
use crate::policy::PolicyRecipe;
use crate::print_status;
use crate::{Recipe, Training, output, train, workers};

const PADPP: &str = "padpp";
const DDQN: &str = "ddqn";
const MEMORY_SIZES: [usize; 3] = [1, 8, 32];

/// What to compare.
pub struct Study<'a> {
    /// The run that every variant is made from. Each goes in a folder of its `out`.
    pub training: Training<'a>,
    /// The runs of each variant.
    pub seeds: u64,
    /// The learners and ablations to train; all if empty.
    pub variants: &'a [String],
    /// What is scored.
    pub cases: &'a [Case],
    /// Episodes for each case, role and held-out kind of user.
    pub repeats: usize,
}

/// One variant under one preference.
#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    /// Its mean score over the seeds. The interval is for the cases alone.
    pub score: Estimate,
    /// Each seed's.
    pub by_seed: Vec<f64>,
    /// Its relative lead over the DDQN of that preference, paired by episode.
    pub lead_over_ddqn: Option<Estimate>,
}

/// Each variant's cell under each of the paper's preferences.
#[derive(Clone, Debug, Serialize)]
pub struct Findings(pub IndexMap<String, IndexMap<String, Cell>>);

/// Every variant of `base`, by name.
fn variants(base: &PolicyRecipe) -> Vec<(String, PolicyRecipe)> {
    let plain = PolicyRecipe {
        algorithm: Algorithm::Padpp,
        teacher: Teacher::Gpi,
        preference: ByObjective::default(),
        ..base.clone()
    };
    let learners = [
        (PADPP, Algorithm::Padpp),
        (DDQN, Algorithm::Ddqn),
        ("ppdpp", Algorithm::Ppdpp),
        ("envelope", Algorithm::Envelope),
    ];
    let learners =
        learners.map(|(name, algorithm)| (name.to_owned(), PolicyRecipe { algorithm, ..plain.clone() }));
    let teachers = [("min-distance", Teacher::MinDistance), ("no-teacher", Teacher::None)]
        .map(|(name, teacher)| (name.to_owned(), PolicyRecipe { teacher, ..plain.clone() }));
    let memories = MEMORY_SIZES
        .map(|teachers| (format!("memory-{teachers}"), PolicyRecipe { teachers, ..plain.clone() }));
    learners.into_iter().chain(teachers).chain(memories).collect()
}

/// The names that [`Study::variants`] may have.
pub fn variant_names() -> Vec<String> {
    variants(&PolicyRecipe::default()).into_iter().map(|(name, _)| name).collect()
}

/// One network to train, and the places of the preferences that it is scored under.
struct Run {
    variant: String,
    folder: String,
    recipe: Recipe,
    preferences: Vec<usize>,
}

impl Study<'_> {
    /// Trains and scores every variant, going on from whatever is in `out`, and writes `study.json` there.
    pub fn run(&self) -> Result<Findings> {
        let Training { recipe, task, out, .. } = &self.training;
        let names = task.objective_names();
        let preferences: Vec<Vec<f32>> = [vec![1.0 / names.len() as f32; names.len()]]
            .into_iter()
            .chain(simplex(names.len(), 1))
            .collect();
        let titles: Vec<&str> = ["uniform"].into_iter().chain(names.iter().copied()).collect();
        let mut runs = Vec::new();
        for (variant, policy) in variants(&recipe.policy.clone().unwrap_or_default()) {
            let (all, is_single): (Vec<usize>, _) =
                ((0..preferences.len()).collect(), policy.algorithm.is_for_one_preference());
            let is_wanted = self.variants.is_empty() || self.variants.contains(&variant);
            for (own, seed) in all
                .chunks(if is_single { 1 } else { all.len() })
                .filter(|_| is_wanted)
                .flat_map(|own| (0..self.seeds).map(move |it| (own, it)))
            {
                let preference = ByObjective::new(
                    names.iter().copied().filter(|_| is_single),
                    preferences[own[0]].clone(),
                );
                let policy = Some(PolicyRecipe { preference, ..policy.clone() });
                runs.push(Run {
                    folder: [variant.as_str()]
                        .into_iter()
                        .chain(is_single.then_some(titles[own[0]]))
                        .chain([seed.to_string().as_str()])
                        .collect::<Vec<_>>()
                        .join("-"),
                    variant: variant.clone(),
                    recipe: Recipe {
                        seed: recipe.seed + seed,
                        policy,
                        reader: None,
                        denoiser: None,
                        drafter: None,
                        ..(*recipe).clone()
                    },
                    preferences: own.into(),
                });
            }
        }
        output::claim(out)?;
        let played = workers::map(rayon::current_num_threads(), runs.iter(), |run| {
            self.train_and_play(run, &preferences)
        })?;

        // By variant and preference, each seed's episodes.
        let mut episodes = IndexMap::<&str, IndexMap<&str, Vec<&[Transcript]>>>::new();
        for (run, played) in runs.iter().zip(&played) {
            for (&preference, own) in run.preferences.iter().zip(played) {
                episodes.entry(&run.variant).or_default().entry(titles[preference]).or_default().push(own);
            }
        }
        let row = |by_preference: &IndexMap<&str, Vec<&[Transcript]>>| {
            by_preference
                .iter()
                .map(|(&title, own)| {
                    (title.to_owned(), cell(own, episodes.get(DDQN).map(|it| it[title].as_slice())))
                })
                .collect()
        };
        let findings =
            Findings(episodes.iter().map(|(&variant, it)| (variant.to_owned(), row(it))).collect());
        write_atomically(&out.join(output::STUDY_RESULTS), &serde_json::to_vec_pretty(&findings)?)?;
        Ok(findings)
    }

    /// The run's episodes under each of its preferences.
    fn train_and_play(&self, run: &Run, preferences: &[Vec<f32>]) -> Result<Vec<Vec<Transcript>>> {
        let (Training { task, cast, compute, .. }, out) =
            (&self.training, self.training.out.join(&run.folder));
        train(Training { recipe: &run.recipe, out: &out, ..self.training.clone() })?;
        let bundle = Bundle::open(&out)?;
        let mut planner = Planner::new(&bundle, compute.clone())?;
        planner.set_task(task.clone())?;
        let arena = Arena::new(&planner, &bundle, task.name(), cast, compute)?;
        let evaluation = Evaluation {
            arena: &arena,
            players: vec![(run.folder.clone(), Player::Model(&planner, Strategy::Policy))],
            baselines: Vec::<Baseline>::new(),
            cases: self.cases,
            kinds: arena.kinds("held-out")?,
            repeats: self.repeats,
            preferences: run.preferences.iter().map(|&it| preferences[it].clone()).collect(),
            protocol: Protocol::Forespeak,
            seed: 0,
            identity: String::new(),
            curves: IndexMap::new(),
        };
        let played = evaluation.play(None, Shard::WHOLE)?;
        print_status!("{} is done", run.folder);
        Ok((0..run.preferences.len()).map(|preference| played.of(preference, 0).into()).collect())
    }
}

fn cell(own: &[&[Transcript]], ddqn: Option<&[&[Transcript]]>) -> Cell {
    let scores = |seeds: &[&[Transcript]]| {
        seeds
            .iter()
            .flat_map(|it| it.iter())
            .map(|it| Some((it.case, f64::from(*it.measures.get("score")?))))
            .collect::<Vec<_>>()
    };
    let estimate_mean = |seeds: &[&[Transcript]]| {
        Estimate::ratio(scores(seeds).into_iter().flatten().map(|(case, score)| (case, score, 1.0)))
    };
    let lead = |ddqn| {
        let pairs = scores(own)
            .into_iter()
            .zip(scores(ddqn))
            .filter_map(|(ours, theirs)| ours.zip(theirs))
            .map(|((case, ours), (_, theirs))| (case, vec![ours - theirs, theirs]));
        Estimate::of(pairs, |sums| sums[0] / sums[1].abs())
    };
    Cell {
        score: estimate_mean(own),
        by_seed: own.iter().map(|&seed| estimate_mean(&[seed]).value).collect(),
        lead_over_ddqn: ddqn.map(lead),
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some((_, first)) = self.0.first() else { return Ok(()) };
        let line = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
        let ranged = |cell: &Cell| {
            let [low, high] = [f64::min, f64::max]
                .map(|pick| cell.by_seed.iter().copied().reduce(pick).unwrap_or(f64::NAN));
            format!("{} ({low:.3} to {high:.3})", cell.score)
        };
        let mut rows = vec![line("", first.keys().cloned().collect())];
        rows.extend(self.0.iter().map(|(name, cells)| line(name, cells.values().map(ranged).collect())));
        let leads = self
            .0
            .get(PADPP)
            .and_then(|cells| cells.values().map(|it| Some(it.lead_over_ddqn?.percent())).collect());
        rows.extend(leads.map(|leads| line("padpp over ddqn", leads)));
        writeln!(
            out,
            "Scores against the held-out users, with 95% intervals over the cases and the range over the seeds.\n"
        )?;
        table(out, &rows)
    }
}
