//! Whether a text has its keywords, and in their order.

use std::collections::BTreeSet;

use crate::text::words::Keyword;

/// The share of the distinct keywords that are said.
pub fn coverage(words: &[String], keywords: &[String]) -> f64 {
    let distinct: BTreeSet<&String> = keywords.iter().collect();
    let said = distinct.iter().filter(|keyword| Keyword::new(keyword).after(words).is_some());
    said.count() as f64 / distinct.len().max(1) as f64
}

/// The edit distance between the keywords as said and as listed. Repeats in a row count once on both
/// sides, so that 0 can always be reached.
pub fn order_distance(words: &[String], keywords: &[String]) -> usize {
    let listeners: Vec<(&String, Keyword)> = keywords.iter().map(|it| (it, Keyword::new(it))).collect();
    let heard_at = |at: usize| {
        let heard =
            listeners.iter().filter_map(|(name, keyword)| Some((keyword.opens(&words[at..])?, *name)));
        heard.max().map(|(_, name)| name)
    };
    let mut lists: [Vec<&String>; 2] =
        [(0..words.len()).filter_map(heard_at).collect(), keywords.iter().collect()];
    lists.iter_mut().for_each(Vec::dedup);
    strsim::generic_levenshtein(&lists[0], &lists[1])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::words::words;

    #[test]
    fn order_and_coverage_are_told_apart() {
        let keywords = words("dog dog cat fish");
        let scores = |text| (coverage(&words(text), &keywords), order_distance(&words(text), &keywords));
        assert_eq!(scores("Dogs chase cats, and cats fish"), (1.0, 0));
        assert_eq!(scores("a fish, a cat and a dog"), (1.0, 2));
        assert_eq!(scores(""), (0.0, 3));
    }
}
