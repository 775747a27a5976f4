//! PADPP's vector-valued Q(s, a, w): one network for every preference.

use burn::module::Module;
use burn::nn::{Initializer, Linear, LinearConfig};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

/// The shape of a [`QNetwork`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QNetworkConfig {
    /// Size of a state.
    pub features: usize,
    /// Actions.
    pub actions: usize,
    /// Objectives.
    pub objectives: usize,
    /// Size of the hidden layers.
    pub hidden: usize,
}

impl QNetworkConfig {
    /// A network with random weights.
    pub fn init(&self, device: &Device) -> QNetwork {
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        // Weights that sum to 1 are small inputs, and the best action turns on small changes in them.
        let bold = LinearConfig::new(self.objectives, self.hidden)
            .with_initializer(Initializer::Uniform { min: -3.0, max: 3.0 });
        QNetwork {
            state: linear(self.features, self.hidden),
            projector: linear(self.hidden, self.hidden),
            preference: Linear { weight: bold.init(device).weight, ..linear(self.objectives, self.hidden) },
            joint: linear(self.hidden, self.hidden),
            value: linear(self.hidden, self.objectives),
            advantage: linear(self.hidden, self.actions * self.objectives),
        }
    }
}

/// A projector for the state, then a head that also sees the preference.
///
/// The head has a term shared by all actions, because neighbouring prices are worth almost the same.
#[derive(Module, Debug)]
pub struct QNetwork {
    state: Linear,
    projector: Linear,
    preference: Linear,
    joint: Linear,
    value: Linear,
    advantage: Linear,
}

impl QNetwork {
    /// The expected return of every action on every objective.
    ///
    /// # Shapes
    ///
    /// - `states`: `[batch, features]`
    /// - `preferences`: `[batch, k, objectives]`, or `[1, k, objectives]` for all states alike
    /// - output: `[batch, k, actions, objectives]`
    pub fn forward(&self, states: Tensor<2>, preferences: Tensor<3>) -> Tensor<4> {
        let [batch, _] = states.dims();
        let [_, k, objectives] = preferences.dims();
        let projected = self.projector.forward(relu(self.state.forward(states)));
        let hidden = relu(projected.unsqueeze_dim(1) + self.preference.forward(preferences));
        let hidden = relu(self.joint.forward(hidden));
        let advantage = self.advantage.forward(hidden.clone());
        let actions = advantage.dims()[2] / objectives;
        advantage.reshape([batch, k, actions, objectives]) + self.value.forward(hidden).unsqueeze_dim(2)
    }
}
