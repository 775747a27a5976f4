//! Reads a choice among given answers. Whatever is in doubt is unreadable.

use forespeak_dialogue::text::words::words;

/// The tokens that a verdict is given.
pub(crate) const TOKENS: usize = 24;
const LEADS: [&str; 7] = ["answer", "verdict", "rating", "score", "move", "act", "label"];

/// The place of the verdict that `reply` starts with, unless its first sentence names another too.
pub(crate) fn read(reply: &str, verdicts: &[String]) -> Option<usize> {
    let sentence = forespeak_dialogue::text::sentences(reply)
        .next()?
        .replace("/5", "")
        .replace(" out of 5", "")
        .replace('_', " ");
    let said = words(&sentence);
    let said = &said
        [usize::from(said.first().is_some_and(|it| LEADS.contains(&it.as_str())) && reply.contains(':'))..];
    let verdicts: Vec<Vec<String>> = verdicts.iter().map(|it| words(&it.replace('_', " "))).collect();
    let opens = |rest: &[String]| {
        let fitting = verdicts.iter().enumerate().filter(|(_, it)| !it.is_empty() && rest.starts_with(it));
        fitting.max_by_key(|(_, it)| it.len()).map(|(place, _)| place)
    };
    let first = opens(said).filter(|_| !sentence.ends_with('?'))?;
    (verdicts[first].len()..said.len())
        .all(|at| opens(&said[at..]).is_none_or(|it| it == first))
        .then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_verdict_is_read() {
        let of = |verdicts: &[&str], reply| {
            read(reply, &verdicts.iter().map(|it| it.to_string()).collect::<Vec<_>>())
        };
        let yes_no = |reply| of(&["yes", "no"], reply);
        assert_eq!(
            ["Yes.", "**YES**", "Answer: no", "No, they have not. Yes would be wrong."].map(yes_no),
            [0, 0, 1, 1].map(Some)
        );
        for reply in
            ["", "I cannot say yes.", "Yes/No", "yes or no", "Yesterday", "Yes?", "They have reached a deal"]
        {
            assert_eq!(yes_no(reply), None, "{reply}");
        }
        let rating = |reply| of(&["1", "2", "3", "4", "5"], reply);
        assert_eq!(
            ["4/5", "Rating: 2 out of 5", "3.5", "10", "3 or 4"].map(rating),
            [Some(3), Some(1), None, None, None]
        );
        assert_eq!(of(&["counter", "counter-noprice"], "counter_noprice"), Some(1));
    }
}
