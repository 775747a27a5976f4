//! How the other side takes a suggestion. All take normalised text.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::words::words;
use super::{patterns, sentences};

/// Every word that a plain acceptance has use for. As in bargaining, a yes has to be made of words
/// that are known to be safe, because there is no end to the ways of saying no.
const ACCEPTING_WORDS: &str = "a absolutely ahead all alright amazing and at awesome book buy bye certainly check choice cool count course definitely do evening excellent \
    fantastic fine for forward fun get give go going gonna good goodbye great hear i i'd i'll idea ill i'm in interesting is it later let lets like listen look looking love lovely \
    me much my nice now of oh ok okay on one order out perfect pick plan play please pretty read really recommendation right see shot sign so soon sound sounds suggestion sure \
    take thank thanks that the then there this tip to today tomorrow tonight try up very visit want watch weekend well will wonderful would wow yeah yep yes you your yup";

patterns! {
    YES = r"(?:^|[.,!] ?)(?:oh |well )?(?:yes|yeah|yep|yup|sure|ok|okay|alright|all right|absolutely|definitely|of course|why not|can't wait)\b|👍";
    TAKES_UP = r"\b(?:go ahead|go for it|count me in|sign me up|will do|i'd love to|let's (?:do|go|try|watch|hear)|(?:good|great) (?:idea|choice|pick)|(?:play|book|order) it"
        r"|sounds? (?:really |very |pretty )?(?:good|great|perfect|fun|lovely|wonderful|amazing|awesome|like a plan)"
        r"|(?:i'?ll|i will|going to|gonna|i'd like to|i want to) (?:definitely |certainly )?(?:try|watch|check (?:it|that)|listen|give|take (?:it|a look)|go there|buy|get it|read|visit|order|see it|hear))\b";
    /// Has a negative in it, but says nothing against the suggestion.
    HARMLESS = r"\b(?:why not|can't wait|no problem|(?:don't want to|wouldn't) miss (?:it|that)|(?:i've |i have |i )?(?:haven't|not|never) (?:seen|watched|heard|read|tried|been)(?: yet| before)?)";
    DECLINES = r"\b(?:no|nope|nah)(?: *[,.!]|\s*$| thank| way| i\b)|\b(?:absolutely|definitely|certainly|probably|rather|course) not|\bnever\b|\bwon't\b|\binstead\b|changed my mind|\byeah,? right\b"
        r"|\b(?:not (?:interested|really|for me|my |now|today|a fan|into|in the mood)|(?:don't|dont|do not|didn't) (?:really )?(?:like|want|think so|care|enjoy)"
        r"|i'?ll pass|a (?:pass|miss)\b|i'?m (?:good|fine|ok|okay)\b|(?:something|anything) else|already (?:seen|watched|heard|read|tried|been|have)|(?:saw|seen|watched|heard|tried) (?:it|that))";
    TAKES_BACK = r"\b(?:changed my mind|second thoughts?|after all|actually,? no)\b";
    PROPOSES = r"\b(?:recommend|suggest|(?:how|what) about|(?:you|u) (?:should|might|may|must|could|would|will)|you'(?:d|ll)|would you|try|check out|want to|worth|up for)\b";
    ADVISES_AGAINST = r"(?:\bnot|n't|\bnever) (?:really )?(?:recommend|suggest|try|like|enjoy|worth|think)\b";
    LEAVES = r"\b(?:bye|goodbye)(?: now| for now| then)?\W*$|(?:^|[.,!] ?)(?:good ?night|see (?:you|ya)(?: later)?|(?:please )?(?:stop|unsubscribe)(?: please| it)?)\W*$"
        r"|\b(?:leave me alone|stop (?:messaging|texting|contacting|asking|talking))\b|\b(?:gotta|got to|have to|need to|must) (?:go|run|leave)(?: now)?\W*$";
    WARM = r"\b(?:love|like|enjoy|great|good|nice|cool|awesome|fun|favou?rite|amazing|wonderful|happy|thanks?|wow|best|glad|interesting)\b";
    COLD = r"\b(?:(?:not|never|don't|dont|didn't|can't) (?:really |very |too |a )?(?:love|like|enjoy|good|great|fun|fan|stand|happy)|hate|boring|bad|awful|terrible|sad|sucks|dislike|annoying|worst)\b";
}

/// Whether our `text` puts forward what it names, and does not only mention it.
pub fn proposes(text: &str) -> bool {
    PROPOSES.is_match(text) && !ADVISES_AGAINST.is_match(text)
}

/// Whether `text` turns a suggestion down.
pub fn declines(text: &str) -> bool {
    let text = HARMLESS.replace_all(text, "");
    DECLINES.is_match(&text) || COLD.is_match(&text)
}

/// Whether `text` takes `item` up and says nothing else, questions aside. A bare yes will do only
/// if it `was_proposed`, and they are not just leaving.
pub fn accepts(text: &str, item: &str, was_proposed: bool) -> bool {
    static SAFE: LazyLock<HashSet<&str>> = LazyLock::new(|| ACCEPTING_WORDS.split(' ').collect());
    let stated = sentences(text).filter(|sentence| !sentence.ends_with('?')).collect::<Vec<_>>().join(" ");
    let name = words(item);
    let is_plain = words(&HARMLESS.replace_all(&stated, ""))
        .iter()
        .all(|word| SAFE.contains(word.as_str()) || name.contains(word));
    is_plain
        && !declines(text)
        && (TAKES_UP.is_match(&stated) || (was_proposed && YES.is_match(&stated) && !leaves(text)))
}

/// Whether `text` goes back on an earlier yes.
pub fn takes_back(text: &str) -> bool {
    TAKES_BACK.is_match(text) && declines(text)
}

/// Whether `text` ends the conversation.
pub fn leaves(text: &str) -> bool {
    LEAVES.is_match(text)
}

/// 1 if `text` has more warm words than cold ones, -1 if fewer, and otherwise 0.
pub fn sentiment(text: &str) -> f32 {
    let warm = WARM.find_iter(&COLD.replace_all(text, "")).count();
    f32::from(warm.cmp(&COLD.find_iter(text).count()) as i8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_yes_accepts() {
        let yeses = [
            "sure!",
            "sounds great, i'll watch up tonight. bye",
            "ok. where can i see it?",
            "can't wait",
            "yes! i've never seen it",
        ];
        for text in yeses {
            assert!(accepts(text, "Up", true), "{text}");
        }
        for text in [
            "ok, but who is in it?",
            "not sure",
            "are you sure",
            "ok tell me more",
            "ok bye",
            "ok, leave me alone",
            "i'll check my calendar",
        ] {
            assert!(!accepts(text, "Up", true) && !declines(text), "{text}");
        }
        for text in [
            "no thanks",
            "i'm good",
            "yes, i've already seen it",
            "yeah, no.",
            "absolutely not",
            "yeah that sucks",
            "ok i'll watch cars instead",
        ] {
            assert!(!accepts(text, "Up", true) && declines(text), "{text}");
        }
        assert!(!accepts("yes", "Up", false) && accepts("i'll watch it", "Up", false));
    }
}
