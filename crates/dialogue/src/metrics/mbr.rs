//! Minimum Bayes risk decoding.

use super::bleu;

/// The plan most like the others: `argmax_i sum_{j != i} BLEU(i, j)`. The first wins a tie.
pub fn most_typical(plans: &[Vec<String>]) -> usize {
    let likeness =
        |i: usize| -> f64 { (0..plans.len()).filter(|&j| j != i).map(|j| bleu(&plans[i], &plans[j])).sum() };
    let scored = (0..plans.len()).rev().map(|i| (i, likeness(i)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::words::words;

    #[test]
    fn the_plan_between_the_others_wins() {
        assert_eq!(most_typical(&["a b c d x y", "a b c d e f", "x y c d e f", "p q"].map(words)), 1);
        assert_eq!(most_typical(&["a b", "a b"].map(words)), 0);
    }
}
