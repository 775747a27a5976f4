//! Words that make or unmake a deal. A wrong guess here costs far more than a question back, so
//! closing takes words that are known to be safe, not merely the absence of alarming ones. All take
//! normalised text.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::patterns;

/// Every word that a plain acceptance has use for.
const CLOSING_WORDS: &str = "a absolutely accept acceptable accepted actually address after afternoon agree agreed ahead all alright am an and \
    appreciate are around at awesome aye be bring bucks business but buy by bye can can't cash changed cheers collect come confirm confirmed cool correct could day deal \
    definitely do does doing dollars done eur euros evening exactly excellent fair fine for friday friend get go good goodbye got great guess happy have here hour i i'd i'll \
    i'm ill im in is it it's its k kk let's lets like live located lot lovely man me meet mind minutes monday morning much my no not now number of offer oh ok okay on over pay \
    perfect pick pickup please pleasure pm pounds price problem quid ready really reasonable right saturday see seems settled should sir so sold soon sound sounds sunday sure take text \
    thank thanks that that'll that's thats the then there this thursday thx time to today tomorrow tonight too tuesday u ugh up us usd very wait we wednesday weekend well what what's \
    when where why will win with work works worries would ya yea yeah yep yes you you're you've your yours yourself yup";

patterns! {
    WORD = r"[a-z']+|[^\x00-\x7f€£¥₹👍🤝👌🙂😊]";
    COMMITS = r"\b(?:deal|sold|agreed?|accept|accepted|(?:take|buy) (?:it|them)|it's yours|you're on|you win|let's do (?:it|that)|works? for me)\b|🤝";
    NAMES_AS_OWN = r"\b(?:(?:can|could|will|i'll|ill|let's|lets) (?:do|take|pay|go|give)|yours for|have it for)\b|^[^a-z]*$";
    ACKNOWLEDGES = r"^(?:ok|okay|k|alright|right)\W+(?:thanks|thank you|thx)\W*$";
    PUTS_OFF = r"\b(?:think (?:about|it over|on it)|let me (?:think|check|ask|see)|let (?:you|u) know|get back to|sleep on it|i see\W*$|(?:^|ok\W+|okay\W+)got it\W*$|jk|just kidding|not sure|hold on|hang on)";
    CANCELS = r"\b(?:no deal|deal(?:'s| is) off|changed my mind|never ?mind|not interested(?: anymore| any more)?|i'm out|i(?:'ll| will)?(?: have to)? pass|forget it|(?:do not|don't|dont) want (?:it|to (?:buy|sell)(?: it)?)(?: anymore)?"
        r"|(?:can't|cannot|won't) (?:buy|sell) it(?: after all| anymore)?|keep looking|look elsewhere|leave me alone)(?: then| thanks| sorry)?(?:[.,!;]|$)"
        r"|\b(?:cancel(?: (?:it|that|this|my|the)\b|\W*$)|(?:take back|withdraw|retract) my offer|backing out|stop (?:messaging|texting|contacting))|^(?:stop|unsubscribe)\W*$";
    IS_GONE = r"\b(?:(?:it'?s|it is|it was|already|been|just|sorry,?) (?:sold|gone)(?:[.,!;]|$| already| yesterday| this| last| now)|sold(?: it| them|,? already|,? sorry)\b|(?:no longer|not) (?:available|for sale)(?: anymore)?(?:[.,!;]|$))";
    THREATENS = r"\b(?:or|if|unless|otherwise|else)\b|\?|n't (?:cancel|been)|not (?:cancel|been)";
    FAREWELL = r"\b(?:bye|goodbye)\W*$";
    DISOWNS = r"\b(?:never|didn't|didnt|did not|haven't|have not) (?:agreed?|accept|accepted|said yes|say yes)\b";
    ABOUT_PRICE = r"\b(?:price|agree|accept|deal|much|expensive|cheap|low|high|pay|afford|discount|[a-z]*negotia)";
    ADDS_TERMS = r"^(?:(?:oh|but|and|that's|thats)\W+)*(?:only if|plus|as long as|provided)\b|\b(?:is|are|costs?) extra\b|(?:not|n't) included\b";
}

/// Whether `text` says nothing but yes, thanks, and when and where.
pub fn only_closes(text: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| CLOSING_WORDS.split(' ').collect());
    WORD.find_iter(text).all(|word| KNOWN.contains(word.as_str()))
}

/// Whether `text` has a yes that can only be about the sale, as "deal" is and "ok" is not.
pub fn commits(text: &str) -> bool {
    COMMITS.is_match(text)
}

/// Whether `text` puts a price forward, as opposed to mentioning it.
pub fn names_as_own(text: &str) -> bool {
    NAMES_AS_OWN.is_match(text)
}

/// Whether `text` may only mean that the offer was heard.
pub fn acknowledges(text: &str) -> bool {
    ACKNOWLEDGES.is_match(text)
}

/// Whether `text` leaves the decision for later.
pub fn puts_off(text: &str) -> bool {
    PUTS_OFF.is_match(text)
}

/// Whether `text` calls the sale off outright, and does not come round to it again.
pub fn calls_off(text: &str, by_seller: bool) -> bool {
    let found = CANCELS.find_iter(text).chain(IS_GONE.find_iter(text).filter(|_| by_seller)).last();
    found.is_some_and(|found| !commits(&text[found.end()..])) && !THREATENS.is_match(text)
}

/// Whether `text` ends with a goodbye.
pub fn is_farewell(text: &str) -> bool {
    FAREWELL.is_match(text)
}

/// Whether `text` denies having agreed.
pub fn disowns(text: &str) -> bool {
    DISOWNS.is_match(text)
}

/// Whether `text` speaks of the price or the deal at all.
pub fn is_about_price(text: &str) -> bool {
    ABOUT_PRICE.is_match(text)
}

/// Whether `text` adds terms plainly enough to reopen a deal.
pub fn adds_terms(text: &str) -> bool {
    ADDS_TERMS.is_match(text)
}
