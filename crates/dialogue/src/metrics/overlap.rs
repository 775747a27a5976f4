//! How much of a reference a text has.

use std::collections::HashMap;

/// The n-grams of `text` that `reference` has too, each counted at most as often as it is there.
pub(super) fn shared(text: &[String], reference: &[String], n: usize) -> usize {
    let mut unused: HashMap<&[String], usize> = HashMap::new();
    reference.windows(n).for_each(|gram| *unused.entry(gram).or_default() += 1);
    text.windows(n)
        .filter(|gram| unused.get_mut(gram).filter(|left| **left > 0).map(|left| *left -= 1).is_some())
        .count()
}

/// Sentence BLEU-4 as NLTK has it, with a count of 0.1 where no n-gram matches.
pub fn bleu(text: &[String], reference: &[String]) -> f64 {
    bleu_up_to(4, text, reference)
}

pub(super) fn bleu_up_to(order: usize, text: &[String], reference: &[String]) -> f64 {
    if shared(text, reference, 1) == 0 {
        return 0.0;
    }
    let precision = |n| (shared(text, reference, n) as f64).max(0.1) / text.windows(n).len().max(1) as f64;
    let brevity = (1.0 - reference.len() as f64 / text.len() as f64).min(0.0);
    (brevity + (1..=order).map(|n| precision(n).ln()).sum::<f64>() / order as f64).exp()
}

/// The harmonic mean of the share of each text's words that the other has, wherever they stand.
pub fn word_f1(text: &[String], reference: &[String]) -> f64 {
    2.0 * shared(text, reference, 1) as f64 / (text.len() + reference.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::words::words;

    #[test]
    fn bleu_matches_nltk_and_f1_counts_words() {
        let reference = words("the cat sat on the mat by the door");
        for (text, expected) in
            [("the cat sat on a mat", 0.325_880), ("the the the door cat", 0.064_197), ("dogs bark", 0.0)]
        {
            assert!((bleu(&words(text), &reference) - expected).abs() < 1e-6, "{text}");
        }
        assert_eq!(word_f1(&words("door the the the the dog"), &reference), 8.0 / 15.0);
    }
}
