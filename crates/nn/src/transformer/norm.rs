//! A layer norm or an RMS norm.

use burn::module::{Module, Param};
use burn::tensor::module::layer_norm;
use burn::tensor::{Device, Tensor};

use super::held;
use crate::kernels::layers::{self, Vectors};

/// Stored weights have these names.
#[derive(Module, Debug)]
pub(crate) struct Norm {
    gamma: Param<Tensor<1>>,
    beta: Option<Param<Tensor<1>>>,
    epsilon: f64,
    is_centred: bool,
}

impl Norm {
    pub(crate) fn init(width: usize, device: &Device) -> Self {
        let [gamma, beta] =
            [Tensor::ones([width], device), Tensor::zeros([width], device)].map(Param::from_tensor);
        Self { gamma, beta: Some(beta), epsilon: 1e-5, is_centred: true }
    }

    pub(crate) fn new(gain: Tensor<1>, shift: Option<Tensor<1>>, epsilon: f64) -> Self {
        Self { gamma: held(gain), beta: shift.map(held), epsilon, is_centred: true }
    }

    /// The same, dividing by the root mean square and subtracting no mean.
    pub(crate) fn uncentred(self) -> Self {
        Self { is_centred: false, ..self }
    }

    /// `norm(hidden) (1 + scale) + shift`, where `modulation` has the shift and then the scale.
    pub(crate) fn forward(&self, hidden: Tensor<3>, modulation: Option<Vectors>) -> Tensor<3> {
        let (gain, shift, width) = (self.gamma.val(), self.beta.as_ref().map(Param::val), hidden.dims()[2]);
        if layers::run_on(&hidden.device()) {
            return layers::norm(hidden, (gain, shift), (self.epsilon as f32, self.is_centred), modulation);
        }
        let hidden = if self.is_centred {
            layer_norm(hidden, gain, shift, self.epsilon)
        } else {
            hidden.clone()
                * (hidden.square().mean_dim(2) + self.epsilon as f32).sqrt().recip()
                * gain.unsqueeze()
        };
        modulation
            .iter()
            .fold(hidden, |hidden, it| hidden * (it.columns(width, width) + 1.0) + it.columns(0, width))
    }
}
