//! Words that decide whether something may be agreed to. These are rules, not a model, so that they
//! hold for text that no model has seen. All take normalised text.

use super::{patterns, sentences};

patterns! {
    CONDITION = r"\b(?:if|as long as|so long as|provided|providing|on (?:the |one )?condition|assuming|unless|subject to|contingent|in exchange|in return|as soon as you|i (?:assume|expect|keep|get to keep))\b"
        r"|\b(?:and|but|then|&) (?:you|u|ya)(?:'ll|'d| will| would| can| must| have to| need to| gotta| also)* "
        r"(?:deliver|ship|throw|include|add|pay|cover|give|fix|bring|drop|install|waive|pick|come|take|haul|sign|replace|clean|send|hold|let|guarantee|collect|do)\b"
        r"|\b(?:you|u)(?:'ll|'d| will)? (?:must|have to|need to|gotta|also) (?:deliver|ship|throw|include|add|pay|cover|give|fix|bring|install|waive|pick|come|sign|send|collect)\b"
        r"|\b(?:plus|including|includes|incl|excluding|with|w/|without|\+) ?(?:a |an |the |free |full |extra |your |my |[$0-9]+ (?:for )?)*"
        r"(?:shipping|delivery|postage|tax|vat|fees?|warranty|guarantee|refund|installation|utilities|trade|deposit|financing)\b"
        r"|\bwith (?:a|an|the|your|both|all|free|extra) [a-z]+|\b(?:thrown in|included|shipped|delivered|installed|for both|for two|in installments|in instalments|down payment|upfront|up front|store credit|gift card|on credit)\b"
        r"|\bbut i(?:'ll| will)? (?:pay|want|need|get)\b|\b(?:must|should|has to|have to|better) (?:come with|include)\b|\b(?:now|today) and [^.!?]{1,30} (?:later|next)\b"
        r"|, (?:you|u) (?:deliver|ship|pay|collect|pick|haul|cover)\b|\bcomes? with (?:it|that|them) (?:though|too|as well)\b"
        r"|\b(?:without|minus|except|excluding) (?:the|a|an|its|any) [a-z]+|[0-9] (?:with|and (?:the|a|an|some)) [a-z]+|[0-9],? (?:for the )?[a-z]+ only\b|\b[a-z]+ (?:is|are|costs?) extra\b"
        r"|\bhalf (?:now|today|up ?front)\b|\b(?:once|after|when) i(?:'ve| have)? (?:get paid|test|tried|try|seen|inspect)|\b(?:zelle|venmo|paypal|wire|pay) me (?:first|now)\b|\b(?:you|u) (?:throw in|include|toss in)\b"
        r"|\bplus (?:a|an|the|your|my)\b|(?:^|[.,;!] ?|and |but |just |also )(?:throw in|include|toss in)\b|\bpay (?:you |the rest )?(?:later|next (?:week|month|year)|monthly)\b|\+ ?[a-z$]";
    /// What starts like a condition but asks nothing of the listener.
    HARMLESS = r"^(?:if (?:that|this|it)(?:'s| is| would| will)? (?:be )?(?:ok|okay|alright|all right|fine|good|cool|acceptable|agreeable|possible|works?|helps?|suits|sounds|makes|the (?:best|lowest|most))"
        r"|if (?:at all )?(?:possible|so|not|need be)|if (?:you|u)(?:'re|'d| are| would)? (?:still )?(?:like|want|agree|insist|interested|serious|don't mind|accept|ok|okay|happy|ready)"
        r"|if (?:you|u|we) (?:can |could |will |would )?(?:do|go|take|make it|agree on|meet me at|come (?:down|up) to|pay|say) [$€£]?[0-9]"
        r"|if (?:you|u) (?:have|need) any|if i (?:can |could |were to |was to )?(?:pick|come|came|collect|pay (?:in )?cash|paid (?:in )?cash|buy|bought|take it|offer|said|say|give|gave|throw|threw|deliver|drop)"
        r"|with (?:the|your|a) (?:price|offer|number|deal|cash|truck|friend|counter)|with all due|with (?:cash|me|you|no)\b|cash only|pick ?up only)";
    HEDGE = r"\b(?:not|no|never|nope|nah|cannot|cant|wont|dont|maybe|might|perhaps|possibly|unsure|almost|wish|but|however|though|unless|kidding|joking|jk|lol|hardly|too|ridiculous|think about|consider|let me (?:think|check|ask|see)|get back|yeah right|as if|in your dreams)\b|n't\b|\?";
    NOT_A_HEDGE = r"\b(?:no problem|no prob|no worries|why not|not a problem|not bad|can't wait|can't argue|can't say no|can't beat|can't pass|you too|but (?:ok|okay|fine|alright|deal|sure))\b";
    ASSENT = r"\b(?:deal|sold|agreed?|accept|accepted|acceptable|yes|yeah|yea|yep|yup|ya|aye|ok|okay|k|kk|sure|fine|alright|all right|correct|right|confirm|confirmed|exactly|absolutely|definitely|done|works?|perfect|great|good|fair|reasonable|awesome|excellent|cool|take it|do (?:it|that)|go for it|you're on|you got it|it is|yours|settled|happy|why not|you win|buy it|live with|go on)\b|👍|🤝|👌";
}

/// The longest condition that is reported, in bytes.
const LONGEST_CONDITION: usize = 120;

/// What the speaker asks for besides the price, to the end of its clause.
pub fn condition(text: &str) -> Option<String> {
    CONDITION.find_iter(text).find_map(|found| {
        let clause = text[found.start()..text.floor_char_boundary(found.start() + LONGEST_CONDITION)]
            .trim_start_matches(|letter: char| letter.is_ascii_digit() || ".,;! ".contains(letter));
        let clause = sentences(clause).next()?.split(", ").next()?.trim_end_matches(['.', '!', '?']);
        let is_courtesy =
            text[..found.start()].ends_with("me know ") || text[..found.start()].ends_with("wondering ");
        (!is_courtesy && !HARMLESS.is_match(clause)).then(|| clause.to_owned())
    })
}

fn hedges(sentence: &str) -> bool {
    HEDGE.is_match(&NOT_A_HEDGE.replace_all(sentence, ""))
}

/// Whether any word says yes, however it is hedged.
pub fn has_assent(text: &str) -> bool {
    ASSENT.is_match(text)
}

/// Whether some sentence says yes outright, and no later statement takes it back.
pub fn is_plain_assent(text: &str) -> bool {
    let mut assents = false;
    for sentence in sentences(text) {
        // "Deal, when can I come?" says yes before it asks.
        let statement = if sentence.ends_with('?') {
            sentence.rsplit_once(',').map_or("", |(lead, _)| lead)
        } else {
            sentence
        };
        assents = !hedges(statement) && (assents || ASSENT.is_match(statement));
    }
    assents
}

/// Whether the sentence around byte `at` is free of doubt, denial and question.
pub fn is_unhedged_at(text: &str, at: usize) -> bool {
    let start = sentences(&text[..at])
        .last()
        .filter(|it| !it.ends_with(['.', '!', '?']))
        .map_or(at, |it| it.as_ptr().addr() - text.as_ptr().addr());
    // Whatever follows may still take it back.
    let mut following = sentences(&text[start..]);
    following.next().is_some_and(|it| !hedges(it)) && following.all(|it| it.ends_with('?') || !hedges(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_are_what_is_asked_of_the_listener() {
        let asked = [
            ("deal if you throw in the helmet.", "if you throw in the helmet"),
            ("200 and you deliver it, ok?", "and you deliver it"),
            ("fine, 200 plus shipping", "plus shipping"),
            ("200 with your helmet", "with your helmet"),
            ("200 with memory card", "with memory card"),
            ("ok. include a warranty", "include a warranty"),
            ("200 if i can pay next month", "if i can pay next month"),
        ];
        for (text, expected) in asked {
            assert_eq!(condition(text).as_deref(), Some(expected));
        }
        for text in [
            "200 if that works for you",
            "200 if i pick it up",
            "200 and you have a deal",
            "if you can do $200 it's a deal",
        ] {
            assert_eq!(condition(text), None, "{text}");
        }
    }

    #[test]
    fn assent_has_to_be_plain() {
        for text in ["deal!", "no problem, that works", "ok. when can i come?", "deal, when can i come?"] {
            assert!(is_plain_assent(text), "{text}");
        }
        for text in ["no deal", "ok, maybe", "deal? ", "deal. just kidding", "the weather", "i don't accept"]
        {
            assert!(!is_plain_assent(text), "{text}");
        }
    }
}
