//! One block: attention, then a feed-forward layer, each with its norm and its residual.

use burn::module::Module;
use burn::tensor::Tensor;

use super::{Activation, Attention, Dense, Memory, Norm, Pass, Wanted};
use crate::kernels::layers::{Tail, Vectors};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    pub(crate) attention: Attention,
    pub(crate) activation: Activation,
    /// Whether a norm follows each residual sum, as in BERT, instead of leading each branch.
    pub(crate) is_post_norm: bool,
}

#[derive(Module, Debug)]
pub(crate) struct Block {
    pub(crate) attention_norm: Option<Norm>,
    pub(crate) query: Dense,
    pub(crate) key: Dense,
    pub(crate) value: Dense,
    pub(crate) attention_output: Dense,
    pub(crate) feed_forward_norm: Norm,
    pub(crate) expand: Dense,
    /// In a gated layer, gives what the activations are multiplied by.
    pub(crate) multiplier: Option<Dense>,
    pub(crate) contract: Dense,
    /// Gives each branch's shift, scale and gate.
    pub(crate) modulation: Option<Dense>,
    #[module(skip)]
    pub(crate) style: Style,
}

impl Block {
    pub(super) fn forward(
        &self,
        hidden: Tensor<3>,
        pass: &Pass,
        wanted: &Wanted,
        memory: Option<&mut Memory>,
    ) -> Tensor<3> {
        let [_, length, width] = hidden.dims();
        let modulation = self.modulation.as_ref().zip(pass.condition.clone());
        let modulation = modulation.map(|(dense, condition)| dense.forward(condition));
        let kept = modulation.clone().map(|it| wanted.spread(it, length));
        let part =
            |of: &Option<Tensor<3>>, index| of.clone().map(|values| Vectors { values, start: index * width });

        let norm = self.attention_norm.as_ref();
        let attended = self.attend(self.enter(&hidden, norm, part(&modulation, 0)), pass, wanted, memory);
        let hidden =
            self.leave(wanted.keep(hidden), (&self.attention_output, attended), norm, part(&kept, 2));

        let norm = Some(&self.feed_forward_norm);
        let active = self.activate(self.enter(&hidden, norm, part(&kept, 3)));
        self.leave(hidden, (&self.contract, active), norm, part(&kept, 5))
    }

    fn enter(&self, hidden: &Tensor<3>, norm: Option<&Norm>, modulation: Option<Vectors>) -> Tensor<3> {
        norm.filter(|_| !self.style.is_post_norm)
            .map_or(hidden.clone(), |it| it.forward(hidden.clone(), modulation))
    }

    /// `hidden`, plus the branch's last layer times `gate`.
    fn leave(
        &self,
        hidden: Tensor<3>,
        (last, branch): (&Dense, Tensor<3>),
        norm: Option<&Norm>,
        gate: Option<Vectors>,
    ) -> Tensor<3> {
        let sum = last.followed_by(branch, Tail { activation: None, factor: gate, residual: Some(hidden) });
        norm.filter(|_| self.style.is_post_norm).into_iter().fold(sum, |sum, it| it.forward(sum, None))
    }

    fn attend(
        &self,
        input: Tensor<3>,
        pass: &Pass,
        wanted: &Wanted,
        memory: Option<&mut Memory>,
    ) -> Tensor<3> {
        let (attention, stays_by_canvas) =
            (self.style.attention, matches!(wanted, Wanted::Positions(_)) || input.dims()[0] == 1);
        let keeps_early = stays_by_canvas && !attention.is_positional(pass);
        let asking = if keeps_early { wanted.keep(input.clone()) } else { input.clone() };
        let states = [self.query.forward(asking), self.key.forward(input.clone()), self.value.forward(input)];
        let attended = attention.attend(states, pass, memory);
        if keeps_early { attended } else { wanted.keep(attended) }
    }

    fn activate(&self, input: Tensor<3>) -> Tensor<3> {
        let factor =
            self.multiplier.as_ref().map(|it| Vectors { values: it.forward(input.clone()), start: 0 });
        self.expand
            .followed_by(input, Tail { activation: Some(self.style.activation), factor, residual: None })
    }
}
