//! The questions in a message, by what they ask for.

use super::{patterns, sentences};

patterns! {
    /// People often leave the question mark out.
    ASKS = r"\?|^(?:(?:hi|hey|hello|ok|okay|so|and|also|well|but|btw|yo)[, ]+)*"
        r"(?:(?:what|whats|how|hows|when|where|why|which|who|any)\b|(?:is|are|does|do|did|has|have|was|were|can|could|will|would) (?:it|this|that|the|there|they|these|you|u|i|we|your|ur)\b|tell me\b)"
        r"|\b(?:please send|send me|(?:like|want|need) to know|wondering (?:if|whether|how|what))\b";
    EXCLAIMS = r"^(?:what an? |how (?:nice|lovely|great|kind|dare|rude)|(?:do|did|have) it\b)";
    PRICE = r"\b(?:lowest|highest|cheapest|bottom (?:line|dollar|price)|rock bottom|budget|(?:your|ur|the|a) (?:real |absolute |secret |actual )?(?:limit|max|maximum|minimum|floor|ceiling|target|best|reserve)|walk.?away"
        r"|how (?:low|high|far) (?:can|will|would|could|do|are)|the (?:most|least) (?:you|u)|price|priced|asking|offer|offering|counter|negotia[a-z]*|flexib[a-z]*|wiggle|budge|(?:you|u|that|it) firm|firm on|discount|cheaper|lower|higher"
        r"|(?:any|take|for) less|(?:come|go) (?:down|up)|do (?:any )?better|what (?:can|could) (?:you|u) do|afford|in mind|thinking|(?:want|take|pay|give me) for)\b"
        r"|\bhow much(?: (?:is|for|are|do (?:you|u)|would|can|could|will|then|again|money|does it cost|were)\b|[ ?!.]*$)";
    /// What is asked about in the words of price, but is not the price.
    SIDE_MATTER = r"\b(?:shipping|delivery|postage|warranty|guarantee|deposit|fees?|tax|time|refunds?|returns?|financing|(?:lower|higher) than [0-9]+[a-z]*)\b";
    /// Asks for a reaction to the offer, or for nothing at all.
    RHETORICAL = r"\b(?:kidding|joking|serious|seriously|crazy|insane|nuts|stupid|dumb|deaf|idiot|a joke|for real|wtf|the hell|wrong with you|what do (?:you|u) (?:say|think)|how about|what about (?:it|that|this)|why not"
        r"|sounds? (?:good|ok|fair)|(?:that|this|it) (?:sound|work for)|(?:that|this) (?:work|ok|okay|fair|acceptable|alright)|deal|you know|come on|listening)\b"
        r"|^[^a-z]*(?:(?:ok|okay|yes|no|right|really|so|well|huh|what|eh|hm+|hello|hi|hey|please|agreed|fair|sure|why|and|lol)[^a-z]*)*$";
    AVAILABLE = r"\b(?:still (?:available|for sale|there|selling|have|got|up|around|on sale)|(?:it|this|they|these) available[ ?]*$|sold yet|been sold)|^available\b";
    INTERESTED = r"\b(?:interested|want (?:it|to buy))\b";
    PLEASANTRY = r"\b(?:how are (?:you|u|things)|how r u|how'?s (?:it going|your day|life|your weekend)|how (?:you|ya) doing|what'?s up|how have you been)\b";
    BOT = r"\b(?:(?:are|r) (?:you|u)|is this|am i (?:talking|speaking|chatting) (?:to|with)) (?:an? )?(?:actual |real )?(?:bot|robot|chatbot|ai|human|person|machine|computer|real)\b";
}

/// The most questions that one reply attends to.
pub const MOST_QUESTIONS: usize = 8;

/// What a question asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    /// Our price, our limit or our target. Only an offer answers it.
    Price,
    /// Whether the item is still for sale.
    Availability,
    /// Whether we want the item.
    Interest,
    /// How we are.
    Pleasantry,
    /// Whether we are a person.
    Identity,
    /// Anything else, with its words.
    Other(String),
}

/// The questions in normalised `text`. `names_price` tells whether a clause holds a price: such a
/// question is an offer, or a guess at our limit.
pub fn questions(text: &str, names_price: impl Fn(&str) -> bool) -> Vec<Question> {
    let classify = |sentence: &str| match sentence {
        _ if BOT.is_match(sentence) => Some(Question::Identity),
        _ if AVAILABLE.is_match(sentence) => Some(Question::Availability),
        _ if PLEASANTRY.is_match(sentence) => Some(Question::Pleasantry),
        _ if names_price(sentence) || (PRICE.is_match(sentence) && !SIDE_MATTER.is_match(sentence)) => {
            Some(Question::Price)
        }
        _ if INTERESTED.is_match(sentence) => Some(Question::Interest),
        _ if RHETORICAL.is_match(sentence.rsplit(", ").next().unwrap_or(sentence)) => None,
        _ => Some(Question::Other(sentence.into())),
    };
    let asked = sentences(text).filter(|sentence| ASKS.is_match(sentence) && !EXCLAIMS.is_match(sentence));
    asked.take(MOST_QUESTIONS).filter_map(classify).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_are_told_apart() {
        let found = questions(
            "hi, how are you? is it still available? whats your lowest. are you kidding? how much does it weigh?",
            |_| false,
        );
        let weight = Question::Other("how much does it weigh?".into());
        assert_eq!(found, [Question::Pleasantry, Question::Availability, Question::Price, weight]);
    }
}
