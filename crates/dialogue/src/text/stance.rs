//! The kinds of thing that the words around an amount say of it. They let the reader's model learn
//! from one wording what it needs for another.

use std::ops::Range;

use super::{around, patterns};

/// How far around an amount its clause is looked at, in bytes.
const REACH: usize = 100;

patterns! {
    CLAUSE_END = r"[.!?;,\n](?:[^0-9]|$)|\b(?:but|however|though|although|so)\b";

    PROPOSED = r"\b(?:(?:how|what) a?bout|(?:would|could|can|will) (?:you|u|we)|i(?:'ll|'d| will| can| could| would)|willing|let'?s|make it|yours for|if (?:i|you|u|we))\b";
    TRADED = r"\b(?:offer|offering|take|do|pay|give|accept|settle|meet|go|come|sell|drop|say|afford|spend)(?: [a-z']+){0,3} ?[$€£]?$";
    WANTED = r"\b(?:looking|asking|hoping|thinking|want|need|budget|firm|selling)\b";
    ONCE_WANTED = r"\b(?:(?:was|were|had) (?:[a-z]+ )?(?:hop|look|want|ask|think|plann|try|go)(?:ing|ed)|wanted|originally|initially|started|already)\b";
    VALUED = r"\b(?:worth|kbb|blue ?book|retails?|valued?|paid|payed|costs?|bought|purchased|spent|spending|msrp|appraised|invested|average|normally|usually|new"
        r"|(?:sell|sells|selling|go|goes|going|rent|renting) for|online|amazon|ebay|store|similar|others?|another|elsewhere|someone|somebody"
        r"|comparable|comps|market|book|typically|generally|currently|used to|run around|charges?|charging|next door|the street|nearby|find|found|seen|buyers|offers)\b";
    MEASURED = r"\b(?:weighs?|weight|square|footage|length|size|miles|mileage|odometer|tall|wide|long|age|old|score|credit|number|address)\b";
    DENIED = r"n't\b|\b(?:cant|cannot|not|no way|never|unable|wont|dont|couldnt|hard|doubt)\b";
    BOUNDED = r"\b(?:(?:lower|less|higher|more|further) th[ae]n|below|under|above|over|past|beyond|at least|lowest|highest|most|best|minimum|max)\b";
    QUOTED = r"\b(?:(?:you|u)(?:'re| are| were| have)? (?:think|said|say|saying|asking|want|listed|offering|offered|it)|your|i (?:see|saw|know|understand|noticed)|the (?:ad|listing)|listed)\b";
    EXTRA = r"\b(?:extra|additional|deposit|fees?|delivery|shipping|gas|bills?|utilities|repairs?|fix|replace|save|saving|savings|discount|difference|towards?|an hour|per hour)\b";
    DATED = r"\b(?:spring|summer|fall|autumn|winter|january|february|march|april|june|july|august|september|october|november|december|built|since|year|model|renovated|remodeled)\b"
        r"|\b(?:in|a|an|from) $";
    OBJECTED = r"^[^,]{0,40}\b(?:low|lower|high|higher|steep|much|pricey|pricy|expensive|cheap|far|out of|over my|above my|lot|enough|insult[a-z]*|stretch)\b";
    WELCOMED = r"\b(?:good|great|fine|fair|ok|okay|deal|works?|reasonable|perfect|acceptable|sounds?|it is|yours|doable|cash|firm|final)\b";
    YIELDS = r"\b(?:(?:accept|take|do|with|meet) (?:your (?:offer|price)|that|it)|deal)\b";
}

/// Whether each kind of wording is found around the amount at `span` of normalised `text`.
pub fn stances(text: &str, span: &Range<usize>) -> [bool; 24] {
    let (leading, trailing) = around(text, span, REACH);
    let (earlier, before) = leading.split_at(CLAUSE_END.find_iter(leading).last().map_or(0, |end| end.end()));
    let (after, rest) =
        trailing.split_at(CLAUSE_END.find(trailing).map_or(trailing.len(), |end| end.start()));
    [
        PROPOSED.is_match(before),
        TRADED.is_match(before),
        WANTED.is_match(before),
        ONCE_WANTED.is_match(before),
        VALUED.is_match(before),
        DENIED.is_match(before),
        BOUNDED.is_match(before),
        QUOTED.is_match(before),
        EXTRA.is_match(before),
        DATED.is_match(before),
        VALUED.is_match(after),
        DENIED.is_match(after),
        EXTRA.is_match(after),
        OBJECTED.is_match(after),
        WELCOMED.is_match(after),
        rest.trim_start_matches([',', ' ']).starts_with("but"),
        YIELDS.is_match(rest),
        MEASURED.is_match(before),
        MEASURED.is_match(after),
        VALUED.is_match(earlier),
        PROPOSED.is_match(earlier),
        PROPOSED.is_match(after),
        rest.starts_with('?'),
        before.trim_matches([' ', '$', '€', '£']).is_empty(),
    ]
}
