//! Subgoal paths: the acts and topics that lead from this turn to a recommendation.

pub mod encoding;

use burn::tensor::{Device, Tensor};
use forespeak_dialogue::consistency::Subgoal;
use forespeak_dialogue::talk::journey::{Journey, LONGEST_PATH};
use forespeak_nn::denoiser::Denoiser;
use forespeak_nn::tpnet::TpNet;
use forespeak_nn::transformer::TransformerConfig;
use forespeak_nn::{Error, read_back, weights};
use serde::{Deserialize, Serialize};

use crate::Bundle;
use encoding::{Encoding, MARK, PAST, rows};

/// A subgoal planner's settings.
pub const CONFIG: &str = "subgoals.json";
/// Its weights.
pub const WEIGHTS: &str = "subgoals.safetensors";

/// How a path is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Written backwards from the target.
    #[default]
    TpNet,
    /// Unmasked in time order, with the target pinned at its end.
    Denoiser,
}

/// What a bundle says of its subgoal planner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The method.
    pub method: Method,
    /// The network's size.
    pub transformer: TransformerConfig,
    /// The acts that it knows.
    pub acts: Vec<String>,
}

/// From each journey's tokens so far to the `[journeys, 1, tokens]` logits of its next.
type NextLogits<'a> = Box<dyn Fn(&[Vec<i32>]) -> Tensor<3> + Send + Sync + 'a>;

enum Network {
    TpNet(Box<TpNet>),
    Denoiser(Box<Denoiser>),
}

/// A trained subgoal planner.
pub struct Pathfinder {
    config: Config,
    network: Network,
    device: Device,
}

impl Pathfinder {
    /// The bundle's subgoal planner, if it has one.
    pub fn of(bundle: &Bundle, device: &Device) -> Result<Option<Self>, Error> {
        let Some(config): Option<Config> = bundle.json_or_default(CONFIG)? else { return Ok(None) };
        if !config.transformer.is_valid() {
            return Err(Error::Bundle(format!("{CONFIG} describes no network")));
        }
        let (encoding, bytes) = (Encoding(&config.acts), bundle.file(WEIGHTS)?);
        let network = match config.method {
            Method::TpNet => {
                Network::TpNet(weights::load(encoding.tpnet(config.transformer).init(device), bytes)?.into())
            }
            Method::Denoiser => Network::Denoiser(
                weights::load(encoding.denoiser(config.transformer).init(device), bytes)?.into(),
            ),
        };
        Ok(Some(Self { config, network, device: device.clone() }))
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Each journey's likeliest path, from this turn's subgoal to the target, by acts that are `allowed`.
    pub async fn paths(
        &self,
        journeys: &[&Journey],
        allowed: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Vec<Vec<Subgoal>>, Error> {
        let (encoding, device) = (Encoding(&self.config.acts), &self.device);
        let open: Vec<bool> =
            (0..encoding.tokens()).map(|it| encoding.act(it).is_some_and(|it| allowed(it))).collect();
        let targets: Vec<[i32; 2]> = journeys.iter().map(|it| encoding.pair(it, &it.target)).collect();
        let logits_after: NextLogits = match &self.network {
            Network::TpNet(network) => {
                let informed = network.read(encoding.known(journeys, device));
                Box::new(move |written| {
                    let paths: Vec<_> =
                        targets.iter().zip(written).map(|(target, it)| [&target[..], it].concat()).collect();
                    informed.logits(rows(&paths, paths[0].len(), Vec::clone, device)).narrow(
                        1,
                        paths[0].len() - 1,
                        1,
                    )
                })
            }
            Network::Denoiser(network) => {
                let (traits, context) = encoding.conditions(journeys, device);
                let conditioned = network.condition(traits, context);
                Box::new(move |written| {
                    let (at, masks) =
                        (PAST + written[0].len(), vec![MARK; 2 * (LONGEST_PATH - 1) - written[0].len()]);
                    let canvas = |row: usize| {
                        [&encoding.past(journeys[row])[..], &written[row], &masks, &targets[row]].concat()
                    };
                    let canvases: Vec<_> = (0..journeys.len()).map(canvas).collect();
                    conditioned.logits(rows(&canvases, canvases[0].len(), Vec::clone, device), at..at + 1)
                })
            }
        };
        let (is_backward, mut written) =
            (self.config.method == Method::TpNet, vec![Vec::new(); journeys.len()]);
        for step in 0..2 * (LONGEST_PATH - 1) {
            let logits: Vec<f32> = read_back(logits_after(&written)).await?;
            for ((written, logits), journey) in
                written.iter_mut().zip(logits.chunks(encoding.tokens())).zip(journeys)
            {
                let is_open = |&token: &usize| match step % 2 {
                    0 => open[token] || (is_backward && token == MARK as usize),
                    _ => {
                        token.checked_sub(encoding.first_topic()).is_some_and(|it| it < journey.topics.len())
                    }
                };
                let best = (0..logits.len()).filter(is_open).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
                written.push(best.map_or(MARK, |it| it as i32));
            }
            if written.iter().all(|it| it.contains(&MARK)) {
                break;
            }
        }
        let path = |(written, journey): (&Vec<i32>, &&Journey)| {
            let subgoal = |pair: &[i32; 2]| {
                let act = encoding.act(pair[0] as usize)?.clone();
                Some(Subgoal {
                    act,
                    topic: journey.topics[pair[1] as usize - encoding.first_topic()].0.clone(),
                })
            };
            let mut path: Vec<Subgoal> = written.as_chunks::<2>().0.iter().map_while(subgoal).collect();
            if is_backward {
                path.reverse();
            }
            path.truncate(path.iter().position(|it| *it == journey.target).unwrap_or(path.len()));
            path.push(journey.target.clone());
            path.dedup();
            path
        };
        Ok(written.iter().zip(journeys).map(path).collect())
    }
}
