//! TPNet's measures of a reply beside the one that a person gave, as counts to be summed over turns.

use std::collections::HashSet;

use super::overlap::{bleu_up_to, shared};
use crate::consistency::{GoldTurn, Phrase, Text};

/// Matches, and how many things the reply and the reference have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overlap {
    /// What both have.
    pub both: usize,
    /// What the reply has.
    pub reply: usize,
    /// What the reference has.
    pub reference: usize,
}

/// One reply's counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    /// Of words; in Chinese, of characters.
    pub words: Overlap,
    /// Sentence BLEU-2.
    pub bleu: f64,
    /// Of the subjects and objects of the knowledge.
    pub knowledge: Overlap,
    /// Whether it names the subgoal's topic; none unless the reference does.
    pub names_topic: Option<bool>,
    /// The same, where that topic is the target.
    pub succeeds: Option<bool>,
    /// Whether it names the target; none on the turns where the reference does.
    pub intrudes: Option<bool>,
}

impl Tally {
    /// Counts `reply` against the turn's own.
    pub fn new(reply: &str, turn: &GoldTurn) -> Self {
        let (reply, gold, context) = (Text::new(reply), Text::new(&turn.reply), &turn.context);
        let things: HashSet<&String> = context.knowledge.iter().flat_map(|it| [&it[0], &it[2]]).collect();
        let mut knowledge = Overlap::default();
        for thing in things.into_iter().map(|it| Phrase::new(it)) {
            let (ours, theirs) = (reply.states(&thing), gold.states(&thing));
            knowledge.both += usize::from(ours && theirs);
            knowledge.reply += usize::from(ours);
            knowledge.reference += usize::from(theirs);
        }
        let topic = context.subgoal.topic.as_deref().map(Phrase::new).filter(|it| gold.names(it));
        let target = context.target.as_deref().map(Phrase::new);
        let names_topic = topic.as_ref().map(|it| reply.names(it));
        Self {
            words: Overlap {
                both: shared(&reply.words, &gold.words, 1),
                reply: reply.words.len(),
                reference: gold.words.len(),
            },
            bleu: bleu_up_to(2, &reply.words, &gold.words),
            knowledge,
            names_topic,
            succeeds: names_topic
                .filter(|_| topic.iter().zip(&target).any(|(topic, target)| topic.is(target))),
            intrudes: target.filter(|it| !gold.names(it)).map(|it| reply.names(&it)),
        }
    }
}

/// Dist-2: the share of the replies' pairs of words that are distinct. It falls as replies are added.
pub fn distinct_pairs<'a>(replies: impl Iterator<Item = &'a str>) -> f64 {
    let texts: Vec<Text> = replies.map(Text::new).collect();
    let pairs = || texts.iter().flat_map(|it| it.words.windows(2));
    pairs().collect::<HashSet<_>>().len() as f64 / pairs().count().max(1) as f64
}
