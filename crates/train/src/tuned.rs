//! The weights that are being tuned, and their moving average.

use burn::module::{Module, Param, ParamId};
use burn::tensor::Tensor;
use forespeak_dialogue::Random;
use forespeak_nn::language::arrays::{Array, Arrays};
use forespeak_nn::language::{Config, Weights, lora};
use rand::RngExt;

/// See the [module](self). Both lists are in the order of [`Weights::parts`].
#[derive(Module, Debug)]
pub(crate) struct Tuned {
    live: Vec<Param<Tensor<2>>>,
    /// It gets no gradient, and is here so that checkpoints hold it.
    average: Vec<Param<Tensor<2>>>,
}

impl Tuned {
    pub(crate) fn new(start: &Weights) -> Self {
        Self {
            live: start.parts().map(|part| Param::from_tensor(part.clone().detach())).collect(),
            average: start.parts().map(|part| Param::initialized(ParamId::new(), part.clone())).collect(),
        }
    }

    /// With no moving average.
    pub(crate) fn plain(start: &Weights) -> Self {
        Self { average: Vec::new(), ..Self::new(start) }
    }

    /// The same weights at the start of a graph of their own, which another thread can work on.
    pub(crate) fn apart(&self) -> Self {
        let live = self.live.iter().map(|param| param.clone().map(|part| part.detach().require_grad()));
        Self { live: live.collect(), average: Vec::new() }
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = Tensor<2>> {
        self.live.iter().map(Param::val)
    }

    pub(crate) fn average(&self) -> impl Iterator<Item = Tensor<2>> {
        self.average.iter().map(|param| constant(param.val()))
    }

    /// Moves the average toward the weights after `steps` steps. It starts with a short memory, as SEDD's does.
    pub(crate) fn averaged(&self, steps: usize, decay: f32) -> Self {
        let decay = decay.min((1 + steps) as f32 / (10 + steps) as f32);
        let blend = |(average, live): (&Param<Tensor<2>>, Tensor<2>)| {
            average
                .clone()
                .map(|average| constant(constant(average) * decay + constant(live) * (1.0 - decay)))
        };
        Self { live: self.live.clone(), average: self.average.iter().zip(self.live()).map(blend).collect() }
    }
}

fn constant(tensor: Tensor<2>) -> Tensor<2> {
    tensor.detach().set_require_grad(false)
}

/// An adapter that changes nothing yet, for every linear layer but the decoder.
pub(crate) fn fresh_adapter(config: &Config, backbone: &Arrays, rank: usize, random: &mut Random) -> Arrays {
    let mut adapter = Arrays::new();
    for (name, array) in backbone {
        let is_adapted = !name.contains("embed") && name != config.token_tensors().decoder;
        if let (Some(layer), &[outputs, inputs], true) =
            (name.strip_suffix(".weight"), &array.shape[..], is_adapted)
        {
            let ([down, up], bound) = (lora::names(layer), (inputs as f32).sqrt().recip());
            let values = (0..rank * inputs).map(|_| random.random_range(-bound..bound)).collect();
            adapter.insert(down, Array { shape: vec![rank, inputs], values });
            adapter.insert(up, Array { shape: vec![outputs, rank], values: vec![0.0; outputs * rank] });
        }
    }
    adapter
}
