//! TPNet (Wang, Lin and Li, 2024), small and trained from scratch: a decoder that writes a path of
//! acts and topics backwards from its target, attending to knowledge, history and profile.

use burn::module::{Module, Param};
use burn::nn::{Linear, LinearConfig};
use burn::tensor::activation::{sigmoid, softmax};
use burn::tensor::module::embedding;
use burn::tensor::{Device, Distribution, Int, Tensor};

use crate::tensor;
use crate::transformer::{Attention, HIDDEN, Pass, Transformer, TransformerConfig, Wanted};

/// The profile's memory network reads it this many times.
const HOPS: usize = 3;

/// The shape of a [`TpNet`].
#[derive(Clone, Copy, Debug)]
pub struct TpNetConfig {
    /// The tokens of a path that are no topic. A topic's token is this plus its place.
    pub plain_tokens: usize,
    /// Numbers that describe a topic.
    pub topic_traits: usize,
    /// Words, as hashed; 0 is padding.
    pub words: usize,
    /// The longest history or path.
    pub window: usize,
    /// Each encoder, and the decoder. It has a layer of cross-attention for each of its own.
    pub transformer: TransformerConfig,
}

/// What is known of a batch of turns. A word or a token that does not apply is 0.
pub struct Known {
    /// `[batch, topics, topic_traits]`.
    pub topics: Tensor<3>,
    /// The words, and the tokens of our past subgoals; each `[batch, length]`.
    pub history: [Tensor<2, Int>; 2],
    /// Each fact's relation as a word, and its subject's and its object's tokens; each `[batch, facts]`.
    pub knowledge: [Tensor<2, Int>; 3],
    /// `[batch, tastes]` words.
    pub profile: Tensor<2, Int>,
}

#[derive(Module, Debug)]
struct Stream {
    query: Linear,
    key: Linear,
    value: Linear,
}

#[derive(Module, Debug)]
struct Layer {
    own: Transformer,
    /// Over knowledge, history and profile.
    streams: Vec<Stream>,
    gates: Vec<Linear>,
}

/// See the [module](self).
#[derive(Module, Debug)]
pub struct TpNet {
    tokens: Param<Tensor<2>>,
    words: Param<Tensor<2>>,
    positions: Param<Tensor<2>>,
    topic: Linear,
    object: Linear,
    history: Transformer,
    knowledge: Transformer,
    layers: Vec<Layer>,
    last: Transformer,
    #[module(skip)]
    heads: usize,
}

impl TpNetConfig {
    /// A network with random weights.
    pub fn init(&self, device: &Device) -> TpNet {
        let (width, block) = (self.transformer.width, TransformerConfig { layers: 1, ..self.transformer });
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        let table =
            |rows| Param::from_tensor(Tensor::random([rows, width], Distribution::Normal(0.0, 0.2), device));
        let stream = |_| Stream {
            query: linear(width, width),
            key: linear(width, width),
            value: linear(width, width),
        };
        let layer = |_| Layer {
            own: block.init(device),
            streams: (0..3).map(stream).collect(),
            gates: (0..2).map(|_| linear(2 * width, 1)).collect(),
        };
        TpNet {
            tokens: table(self.plain_tokens),
            words: table(self.words),
            positions: table(self.window),
            topic: linear(self.topic_traits, width),
            object: linear(width, width),
            history: block.init(device),
            knowledge: block.init(device),
            layers: (0..self.transformer.layers).map(layer).collect(),
            last: block.init(device),
            heads: self.transformer.heads,
        }
    }
}

/// A network that has read what is known.
pub struct Informed<'a> {
    network: &'a TpNet,
    /// `[batch, tokens, width]`: each turn has its own topics.
    table: Tensor<3>,
    /// The states of knowledge, history and profile, each with its padding.
    memories: [(Tensor<3>, Pass); 3],
}

fn look_up(table: &Tensor<3>, tokens: Tensor<2, Int>) -> Tensor<3> {
    let ([batch, rows, _], device) = (table.dims(), table.device());
    let starts = Tensor::<1, Int>::arange(0..batch as i64, &device).unsqueeze_dim(1) * rows as i32;
    embedding(table.clone().flatten(0, 1), tokens + starts)
}

fn whole(transformer: &Transformer, states: Tensor<3>, pass: &Pass) -> Tensor<3> {
    let length = states.dims()[1];
    transformer.forward(states, pass, &Wanted::Positions(0..length))
}

impl TpNet {
    /// Encodes what stays the same while a path is written.
    pub fn read(&self, Known { topics, history, knowledge, profile }: Known) -> Informed<'_> {
        let plain = self.tokens.val().unsqueeze::<3>().repeat_dim(0, topics.dims()[0]);
        let table = Tensor::cat(vec![plain, self.topic.forward(topics)], 1);
        let padded = |used: Tensor<2, Int>| Pass {
            padding: Some((used.equal_elem(0).float() * HIDDEN).unsqueeze_dims(&[1, 2])),
            ..Pass::default()
        };
        let word = |words: &Tensor<2, Int>| embedding(self.words.val(), words.clone());

        let ([words, past], [relations, subjects, objects]) = (history, knowledge);
        let places = self.positions.val().narrow(0, 0, words.dims()[1]).unsqueeze();
        let (history, of_history) =
            (word(&words) + look_up(&table, past.clone()) + places, padded(words + past));
        let history = whole(&self.history, history, &of_history);
        let facts =
            word(&relations) + look_up(&table, subjects) + self.object.forward(look_up(&table, objects));
        let of_facts = padded(relations);
        let facts = whole(&self.knowledge, facts, &of_facts);

        let (tastes, of_tastes) = (word(&profile), padded(profile));
        let hidden = of_tastes.padding.clone().expect("it is padded").squeeze_dim(1);
        let recalled = (0..HOPS).fold(history.clone().narrow(1, 0, 1), |query, _| {
            query.clone()
                + softmax(query.matmul(tastes.clone().swap_dims(1, 2)) + hidden.clone(), 2)
                    .matmul(tastes.clone())
        });
        Informed {
            network: self,
            table,
            memories: [(facts, of_facts), (history, of_history), (tastes + recalled, of_tastes)],
        }
    }
}

impl Informed<'_> {
    /// From `[batch, length]` tokens, which start with the target's act and topic, to the
    /// `[batch, length, tokens]` logits of each one's successor.
    pub fn logits(&self, path: Tensor<2, Int>) -> Tensor<3> {
        let (TpNet { positions, layers, last, heads, .. }, length) = (self.network, path.dims()[1]);
        let later = (0..length * length).map(|at| if at % length > at / length { HIDDEN } else { 0.0 });
        let causal =
            &Pass { padding: Some(tensor(later, [1, 1, length, length], &path.device())), ..Pass::default() };
        let mut hidden = look_up(&self.table, path);
        let (target, width) = (hidden.clone().narrow(1, 0, 2).mean_dim(1), hidden.dims()[2]);
        // Knowledge-target mutual attention: a fact's logit is scaled by its affinity to the target.
        let affinity = self.memories[0].0.clone().matmul(target.swap_dims(1, 2)) / (width as f32).sqrt();
        hidden = hidden + positions.val().narrow(0, 0, length).unsqueeze();
        for Layer { own, streams, gates } in layers {
            hidden = whole(own, hidden, causal);
            let [knowledge, history, profile] = std::array::from_fn(|at| {
                let (Stream { query, key, value }, (memory, padding)) = (&streams[at], &self.memories[at]);
                let key = key.forward(memory.clone());
                let key = if at == 0 { key * affinity.clone() } else { key };
                Attention::plain(*heads).attend(
                    [query.forward(hidden.clone()), key, value.forward(memory.clone())],
                    padding,
                    None,
                )
            });
            let fuse = |gate: &Linear, one: Tensor<3>, other: Tensor<3>| {
                sigmoid(gate.forward(Tensor::cat(vec![one.clone(), other.clone()], 2)))
                    * (one - other.clone())
                    + other
            };
            hidden = hidden + fuse(&gates[1], fuse(&gates[0], knowledge, history), profile);
        }
        whole(last, hidden, causal).matmul(self.table.clone().swap_dims(1, 2))
    }
}
