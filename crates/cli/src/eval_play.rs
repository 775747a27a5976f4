//! `forespeak eval`, where it plays conversations.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use forespeak::{Bundle, ByObjective, Planner, Strategy, Task, model};
use forespeak_nn::bundle::checksum;
use forespeak_train::arena::{Arena, Case, Cast};
use forespeak_train::eval::{
    Baseline, Evaluation, Played, Player, Program, Protocol, Results, Shard, simplex,
};
use forespeak_train::{BadInput, print_status};

use crate::eval::print;
use crate::llm::{CastFlags, Purpose};
use crate::options::{self, Common};

const MOST_PREFERENCES: usize = 500;

#[derive(Args)]
#[command(next_help_heading = "Playing")]
pub(crate) struct Play {
    /// The planners: policy, search, hybrid, prompt, procot, or another bundle's folder [default: policy]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    planner: Vec<String>,
    /// What they are set beside, where the task has them
    #[arg(long, value_delimiter = ',', default_value = "schedule,constant,random,all-knowing", value_name = "NAMES",
        value_parser = ["schedule", "constant", "random", "all-knowing", "none"])]
    baselines: Vec<String>,
    /// Weights, such as gain=0.7,deal=0.3; give the flag again for more [default: the task's]
    #[arg(long, value_name = "WEIGHTS", value_parser = weights)]
    preferences: Vec<ByObjective>,
    /// Play under every preference whose weights are multiples of 1/N
    #[arg(long, value_name = "N", conflicts_with = "preferences", value_parser = clap::value_parser!(u16).range(1..))]
    sweep: Option<u16>,
    /// held-out, training, or a list of the task's kinds of user
    #[arg(long, value_name = "KINDS", default_value = "held-out")]
    opponents: String,
    /// Episodes for each case, role and kind of user
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    seeds: u16,
    /// Whose rules and measures to follow
    #[arg(long, default_value = "forespeak", value_parser = options::one_of::<Protocol>(&["forespeak", "padpp", "ppdpp", "difftod"]))]
    protocol: Protocol,
    /// The folder for the transcripts, results.json and report.html. The same command again resumes
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Play one of n parts into --out
    #[arg(long, value_name = "i/n", requires = "out")]
    shard: Option<Shard>,
    /// Play nothing, and report on the shards in these folders
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with_all = ["cases", "planner", "preferences", "sweep", "shard", "program"])]
    merge: Vec<PathBuf>,
    /// An outside planner to score: a command that answers a JSON request a line
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<String>,
    #[command(flatten)]
    cast: CastFlags,
}

impl Play {
    pub(crate) fn run(
        &self,
        planner: &Planner,
        task: &Task,
        cases: Vec<Case>,
        limit: Option<usize>,
        json: bool,
        common: &Common,
    ) -> Result<ExitCode> {
        let mut cases = self.protocol.select(cases);
        cases.truncate(limit.unwrap_or(usize::MAX));
        let played = match &self.merge[..] {
            [] if cases.is_empty() => bail!(BadInput("the protocol leaves no case to play".into())),
            [] => self.cast.with(Purpose::Scoring, |cast| self.play(planner, task, &cases, cast, common))?,
            folders => Played::merge(folders)?,
        };
        let out = self.out.as_ref().or(self.merge.first());
        if let Some(out) = out.filter(|_| self.shard.is_some_and(|it| it != Shard::WHOLE)) {
            print_status!(
                "This shard is done. When all are, run `forespeak eval --merge {}`, with any other folders that they are in",
                out.display()
            );
            return Ok(ExitCode::SUCCESS);
        }
        let results = Results::new(&played);
        if let Some(out) = out {
            results.write(&played, out)?;
            print_status!("The report is {}", out.join("report.html").display());
        }
        if json {
            results.reports.iter().try_for_each(|report| print(report, true))?;
        } else {
            write!(std::io::stdout(), "{results}")?;
        }
        if json && self.sweep.is_some() {
            writeln!(std::io::stdout(), "{}", serde_json::json!({ "fronts": results.fronts }))?;
        }
        if let Some(cause) = played.transcripts.iter().find_map(|transcript| transcript.aborted.as_ref()) {
            bail!("{} episodes were aborted and are in no figure, because {cause}", results.aborted);
        }
        if let Some(cause) = played.transcripts.iter().find_map(|it| it.unjudged.as_ref()) {
            bail!("a verdict is missing from {} episodes, because {cause}", results.unjudged);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn preferences(&self, task: &Task) -> Result<Vec<Vec<f32>>> {
        let preferences: Vec<Vec<f32>> = match (self.sweep, &self.preferences[..]) {
            (Some(steps), _) => {
                simplex(task.objectives.len(), steps.into()).take(MOST_PREFERENCES + 1).collect()
            }
            (None, []) => vec![task.weights(&ByObjective::default())?],
            (None, given) => given.iter().map(|it| task.weights(it)).collect::<Result<_, _>>()?,
        };
        if preferences.len() > MOST_PREFERENCES {
            bail!(BadInput("the sweep is over the limit of 500 preferences".into()));
        }
        Ok(preferences)
    }

    fn play(
        &self,
        planner: &Planner,
        task: &Task,
        cases: &[Case],
        cast: &Cast,
        common: &Common,
    ) -> Result<Played> {
        let (own, compute, preferences) = (common.bundle()?, common.compute()?, self.preferences(task)?);
        let arena = Arena::new(planner, &own, task.name(), cast, &compute)?;
        if own.task() != task.name() && common.model != Path::new("starter") {
            print_status!("note: --model is for {}, so it has no part in {}", own.task(), task.name());
        }
        let default = ["policy".to_owned()];
        let names =
            if self.planner.is_empty() && self.program.is_empty() { &default[..] } else { &self.planner };
        let is_folder =
            |name: &&String| !["policy", "search", "hybrid", "prompt", "procot"].contains(&name.as_str());
        let open = |name: &String| {
            let bundle = options::open_bundle(Path::new(name)).map_err(|error| {
                BadInput(format!("--planner {name} is no planner's name or folder: {error}"))
            })?;
            if bundle.task() != task.name() {
                bail!(BadInput(format!(
                    "--planner {name} is a model for {}, not {}",
                    bundle.task(),
                    task.name()
                )));
            }
            Ok((name.clone(), (common.planner_of(&bundle)?, bundle)))
        };
        let others: std::collections::BTreeMap<String, (Planner, Bundle)> =
            names.iter().filter(is_folder).map(open).collect::<Result<_>>()?;
        let program = (!self.program.is_empty())
            .then(|| Program::start(&self.program, self.cast.llm.timeout))
            .transpose()?;

        let own =
            if task.name() == "recommend" && own.task() != task.name() { model::recommender()? } else { own };
        let (mut players, mut curves) = (Vec::new(), Vec::new());
        for name in names {
            let (player, bundle) = match (others.get(name), options::named::<Strategy>(name)) {
                (Some((planner, bundle)), _) => (Player::Model(planner, Strategy::Policy), Some(bundle)),
                (None, Ok(strategy)) => (
                    Player::Model(planner, strategy),
                    Some(&own).filter(|it| strategy == Strategy::Policy && it.task() == task.name()),
                ),
                _ if cast.roles.planner.is_none() => bail!(BadInput(format!("--planner {name} needs --llm"))),
                _ => (Player::Prompted { analyses: name == "procot" }, None),
            };
            curves
                .extend(bundle.and_then(|it| it.json(model::CURVE).ok()).map(|curve| (name.clone(), curve)));
            players.push((name.clone(), player));
        }
        players.extend(program.as_ref().map(|it| ("program".to_owned(), Player::Program(it))));

        let manifests: Vec<String> =
            [&own].into_iter().chain(others.values().map(|it| &it.1)).map(Bundle::manifest).collect();
        let roles = [&cast.roles.speaker, &cast.roles.user, &cast.roles.judge]
            .map(|role| role.as_ref().map(|it| it.model()));
        let prompted = cast.roles.planner.as_ref().and_then(|it| it.model());
        common.check_one_voice(&cast.roles)?;
        let mut identity = vec![serde_json::json!([
            manifests,
            task.source(),
            cases.iter().map(Case::to_json).collect::<Vec<_>>(),
            roles,
            prompted,
            cast.classifier,
            self.program
        ])];
        identity.extend(common.replier.iter().map(|it| {
            let manifest = options::open_bundle(it).map(|it| it.manifest()).ok();
            serde_json::json!([manifest.unwrap_or(it.display().to_string()), planner.weigher()])
        }));
        let evaluation = Evaluation {
            arena: &arena,
            players,
            baselines: self
                .baselines
                .iter()
                .filter_map(|name| options::named::<Baseline>(name).ok())
                .collect(),
            cases,
            kinds: arena.kinds(&self.opponents)?,
            repeats: self.seeds.into(),
            preferences,
            protocol: self.protocol,
            seed: common.seed.unwrap_or(0),
            identity: checksum(identity.iter().map(ToString::to_string).collect::<String>().as_bytes()),
            curves: curves.into_iter().collect(),
        };
        evaluation.play(self.out.as_deref(), self.shard.unwrap_or(Shard::WHOLE))
    }
}

fn weights(text: &str) -> Result<ByObjective, String> {
    let weight = |pair: &str| {
        let (name, weight) = pair.split_once('=').unwrap_or((pair, "1"));
        Ok((
            name.trim().to_owned(),
            weight.trim().parse().map_err(|_| format!("{name}: `{weight}` is not a number"))?,
        ))
    };
    text.split(',').map(weight).collect::<Result<_, _>>().map(ByObjective)
}
