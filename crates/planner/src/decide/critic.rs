//! A trained Q-network, with what it needs to be asked: its encoder, and how it was trained.

use std::sync::Arc;

use burn::tensor::Device;
use forespeak_dialogue::Side;
use forespeak_dialogue::request::Message;
use forespeak_nn::language::Encoder;
use forespeak_nn::qnet::QNetwork;
use forespeak_nn::{Error, dot, read_back, tensor};
use serde::{Deserialize, Serialize};

/// How a Q-network differs from PADPP's over outline features.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The one preference that a baseline was trained for. It then has a score, and no value by objective.
    pub preference: Option<Vec<f32>>,
    /// Whether that score only ranks the actions, as a policy's logit does.
    pub ranks_only: bool,
    /// The hub name or folder of the encoder whose vector of the text follows the features.
    pub encoder: Option<String>,
}

/// See the [module](self). It is cheap to copy.
#[derive(Clone)]
pub struct Critic {
    network: QNetwork,
    device: Device,
    notes: Arc<Notes>,
    encoder: Option<Arc<Encoder>>,
    /// The vector of the conversation so far. Imagined turns have no text, so they share it.
    seen: Arc<[f32]>,
}

/// The conversation as the paper's state encoder reads it.
pub fn state_text(messages: &[Message]) -> String {
    let tagged =
        |it: &Message| format!(" [{}] {}", if it.side == Side::Us { "SYSTEM" } else { "USER" }, it.text);
    format!(
        "[CONTEXT]:{}",
        messages[messages.len().saturating_sub(100)..].iter().map(tagged).collect::<String>()
    )
}

impl Critic {
    /// Wraps a network that is on `device`. `encoder` is the one that `notes` names.
    pub fn new(network: QNetwork, notes: Notes, encoder: Option<Arc<Encoder>>, device: &Device) -> Self {
        let seen = vec![0.0; encoder.as_ref().map_or(0, |it| it.width())].into();
        Self { network, device: device.clone(), notes: Arc::new(notes), encoder, seen }
    }

    /// How it was trained.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    /// The same network, having read `messages` if it reads text.
    pub async fn seeing(&self, messages: &[Message]) -> Result<Self, Error> {
        let Some(encoder) = &self.encoder else { return Ok(self.clone()) };
        Ok(Self { seen: encoder.embed(&state_text(messages)).await?, ..self.clone() })
    }

    /// `[states, actions, objectives]`, for at least one state, each with its own weights.
    pub async fn q(&self, states: &[(impl AsRef<[f32]>, impl AsRef<[f32]>)]) -> Result<Vec<f32>, Error> {
        let fixed = self.notes.preference.as_deref();
        let features: Vec<f32> =
            states.iter().flat_map(|(it, _)| it.as_ref().iter().chain(self.seen.iter())).copied().collect();
        let weights: Vec<f32> =
            states.iter().flat_map(|(_, own)| fixed.unwrap_or(own.as_ref())).copied().collect();
        let (rows, width, objectives) =
            (states.len(), features.len() / states.len(), weights.len() / states.len());
        let q = self.network.forward(
            tensor(features, [rows, width], &self.device),
            tensor(weights, [rows, 1, objectives], &self.device),
        );
        let mut q: Vec<f32> = read_back(q).await?;
        if let Some(fixed) = fixed {
            q.chunks_exact_mut(objectives).for_each(|values| values.fill(dot(values, fixed)));
        }
        Ok(q)
    }
}
