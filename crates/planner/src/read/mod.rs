//! Reading messages. Code finds the amounts, a small model chooses the offer among them and names
//! the act, and rules decide whether the reading is plain enough to agree on.

pub mod features;

mod acts;
mod caution;
mod scorer;
mod vocabulary;

use forespeak_dialogue::bargain::{Goal, Negotiation};
use forespeak_dialogue::request::Message;
use forespeak_dialogue::text::amounts::{Amount, Context, Mark, Sense};
use forespeak_dialogue::text::questions::{MOST_QUESTIONS, Question, questions};
use forespeak_dialogue::text::{PhraseBook, cues};
use forespeak_dialogue::{Act, ActName, Move, Price, Reading, Side};

pub use acts::{ActReader, ActReading};
use caution::{Invitation, Setting};
use features::{ACTS, Parsed};
pub use scorer::{Example, Features, Scorer};
pub use vocabulary::Vocabulary;

/// The confidence of a reading that a rule has cast doubt on.
const DOUBTFUL: f32 = 0.5;
/// A yes that is less likely than this is not even asked about.
const CREDIBLE_YES: f32 = 0.35;
/// An offer outside these shares of the list price is more likely a slip than meant.
const BELIEVABLE: std::ops::RangeInclusive<f64> = 0.2..=1.5;

/// A conversation, understood.
pub struct Understanding {
    /// Where it stands.
    pub negotiation: Negotiation,
    /// How their last message was read.
    pub heard: Option<Reading>,
    /// The latest that they have asked since we last spoke.
    pub questions: Vec<Question>,
}

/// Reads messages.
pub struct Reader {
    vocabulary: Vocabulary,
    scorer: Scorer,
}

impl Reader {
    /// A reader from its two parts.
    pub fn new(vocabulary: Vocabulary, scorer: Scorer) -> Self {
        Self { vocabulary, scorer }
    }

    /// Reads a conversation from its first message to its last.
    pub fn follow(&self, goal: &Goal, messages: &[Message]) -> Understanding {
        let mut so_far =
            Understanding { negotiation: Negotiation::new(goal.terms), heard: None, questions: Vec::new() };
        let mut invitation = Invitation::default();
        for (index, message) in messages.iter().enumerate() {
            let context = Context::new(&so_far.negotiation, message.side, &goal.currency);
            let setting = Setting {
                side: message.side,
                before: &so_far.negotiation,
                invitation,
                later: &messages[index + 1..],
            };
            let (mut reading, asked) = self.read_in(message, &context, Some(setting));
            so_far.negotiation.record(message.side, &reading);
            if message.side == Side::Us {
                invitation = Invitation::of(&message.text, &so_far.negotiation, &so_far.questions);
                so_far.questions.clear();
                continue;
            }
            if let Some(understood) = so_far.negotiation.turns.last().filter(|turn| turn.made.price.is_some())
            {
                // Only the negotiation knows whether a price is the first, and what a bare yes accepts.
                reading.price = understood.made.price;
                reading.act = if reading.act == Act::Agree { Act::Agree } else { understood.made.act };
            }
            so_far.questions.extend(asked);
            so_far.questions.drain(..so_far.questions.len().saturating_sub(MOST_QUESTIONS));
            so_far.heard = Some(reading);
        }
        so_far
    }

    /// Reads one message by itself, and finds its questions.
    pub fn read(&self, message: &Message, context: &Context) -> (Reading, Vec<Question>) {
        self.read_in(message, context, None)
    }

    fn read_in(
        &self,
        message: &Message,
        context: &Context,
        setting: Option<Setting>,
    ) -> (Reading, Vec<Question>) {
        // Our own phrases are recognised exactly, whatever they quote and however good the model is.
        let recognise =
            || PhraseBook::built_in().recognise(&message.text, context.speaker, &context.currency);
        let (mut reading, asked) = match (message.side == Side::Us).then(recognise).flatten() {
            Some(made) => (made.into(), Vec::new()),
            None => self.infer(&message.text, context, setting),
        };
        if let Some(price) = message.price {
            reading =
                Reading { act: Act::Counter, price: Some(price), currency: None, confidence: 1.0, ..reading };
        }
        if let Some(act) = message.act.as_ref().and_then(ActName::built_in) {
            let takes_price =
                act.is_offer() || act == Act::Agree || (act == Act::Confirm && message.side == Side::Us);
            let inferred = reading.price.filter(|_| takes_price && message.price.is_none());
            // The caller vouches for the act, but not for a price that we had to read.
            let confidence = if inferred.is_some_and(|price| Some(price) != context.other) {
                reading.confidence
            } else {
                1.0
            };
            reading = Reading { act, price: message.price.or(inferred), confidence, ..reading };
        }
        (reading, asked)
    }

    fn infer(&self, text: &str, context: &Context, setting: Option<Setting>) -> (Reading, Vec<Question>) {
        let parsed = Parsed::new(text, context, &self.vocabulary);
        let (offer, confidence) = self.offer(&parsed, context);
        let mut reading = match offer {
            Some((amount, sense, price)) => read_offer(&parsed, context, amount, sense, price, confidence),
            None => self.read_act(&parsed, context, confidence),
        };
        if reading.price.is_some() || reading.act == Act::Agree {
            reading.condition = cues::condition(&parsed.text);
        }
        let prices = || parsed.likely_prices(context).map(|it| it.0).chain(offer.map(|it| it.0));
        let asked = questions(&parsed.text, |sentence| prices().any(|amount| parsed.is_in(amount, sentence)));
        reading.asks_price = reading.price.is_none() && asked.contains(&Question::Price);
        if let Some(setting) = setting {
            reading = setting.review(reading, &parsed.text, !asked.is_empty());
        }
        (reading, asked)
    }

    /// The likeliest offer, or none, and its probability.
    fn offer<'a>(&self, parsed: &'a Parsed, context: &Context) -> (Option<(&'a Amount, Sense, Price)>, f32) {
        let (candidates, features): (Vec<_>, Vec<_>) = parsed.offer_candidates(context).into_iter().unzip();
        let chances = self.scorer.probabilities(&features);
        let price = |index: usize| candidates[index].map(|(_, _, price)| price);
        // A price that is named twice is as likely as both mentions together.
        let pooled = |index: usize| {
            (0..chances.len())
                .filter(|&other| price(other) == price(index))
                .map(|other| chances[other])
                .sum::<f32>()
        };
        let best = (0..chances.len())
            .max_by(|&a, &b| pooled(a).total_cmp(&pooled(b)).then(chances[a].total_cmp(&chances[b])));
        best.map_or((None, 1.0), |best| (candidates[best], pooled(best).min(1.0)))
    }

    fn read_act(&self, parsed: &Parsed, context: &Context, sure_of_no_offer: f32) -> Reading {
        let chances = self.scorer.probabilities(&parsed.act_candidates(context));
        let scored = || ACTS.into_iter().zip(chances.iter().copied());
        // Acts with consequences need more than being the best of bad guesses.
        let objects: f32 =
            scored().filter(|(act, _)| act.is_objection() || *act == Act::Quit).map(|it| it.1).sum();
        let is_credible = |&(act, chance): &(Act, f32)| match act {
            Act::Agree => chance > CREDIBLE_YES && cues::has_assent(&parsed.text),
            Act::Quit => chance >= Reading::SURE,
            _ => !act.is_objection() || objects > 0.5,
        };
        let (act, chance) = scored()
            .filter(is_credible)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("some acts are always credible");
        let mut confidence = chance.min(sure_of_no_offer);
        // A yes beside some other price may be a yes to that one.
        if act == Act::Agree && (!cues::is_plain_assent(&parsed.text) || parsed.names_other_price(context)) {
            confidence = confidence.min(DOUBTFUL);
        }
        Reading { confidence, ..Move::from(act).into() }
    }
}

fn read_offer(
    parsed: &Parsed,
    context: &Context,
    amount: &Amount,
    sense: Sense,
    price: Price,
    confidence: f32,
) -> Reading {
    let currency = match amount.mark {
        Mark::Foreign(name) => Some(name.to_owned()),
        Mark::None | Mark::Ours => None,
    };
    // For a car, "I can do 8" means thousands.
    let shorthand = amount.senses.iter().find(|it| it.0 == Sense::Shorthand && amount.mark == Mark::None);
    let (sense, price) = shorthand
        .copied()
        .filter(|_| matches!(sense, Sense::Digits | Sense::Words))
        .unwrap_or((sense, price));
    let repeats_ours = Some(price) == context.other && currency.is_none();
    // Repeating our price closes the deal, so an echo or a refusal must not pass for it.
    let is_hedged = repeats_ours && !cues::is_unhedged_at(&parsed.text, amount.span.start);
    let is_strange = !repeats_ours && !BELIEVABLE.contains(&(price.amount() / context.list_price.amount()));
    let is_doubtful = is_hedged || is_strange || parsed.is_crowded || sense == Sense::Shorthand;
    Reading {
        act: if repeats_ours && !is_hedged { Act::Agree } else { Act::Counter },
        price: Some(price),
        currency,
        condition: None,
        confidence: if is_doubtful { confidence.min(DOUBTFUL) } else { confidence },
        asks_price: false,
    }
}
