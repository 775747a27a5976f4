//! Bootstrap intervals.

use std::fmt;

use forespeak_dialogue::random;
use rand::RngExt;
use serde::Serialize;

const RESAMPLES: usize = 2000;

/// A figure with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Estimate {
    /// The ratio of two sums, from (cluster, numerator, denominator) terms. NaN if nothing is counted.
    pub fn ratio(terms: impl IntoIterator<Item = (usize, f64, f64)>) -> Self {
        Self::of(terms.into_iter().map(|(cluster, above, below)| (cluster, [above, below])), |sums| {
            sums[0] / sums[1]
        })
    }

    /// A `statistic` of the terms' sums. Whole clusters are resampled, because episodes on one case are
    /// not independent.
    pub fn of(
        terms: impl IntoIterator<Item = (usize, impl AsRef<[f64]>)>,
        statistic: impl Fn(&[f64]) -> f64,
    ) -> Self {
        let add =
            |sums: &mut [f64], terms: &[f64]| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        let mut clusters = std::collections::BTreeMap::<usize, Vec<f64>>::new();
        for (cluster, terms) in terms {
            add(clusters.entry(cluster).or_insert_with(|| vec![0.0; terms.as_ref().len()]), terms.as_ref());
        }
        let clusters: Vec<Vec<f64>> = clusters.into_values().collect();
        let figure = |pick: &mut dyn FnMut(usize) -> usize| {
            let Some(first) = clusters.first() else { return f64::NAN };
            let mut sums = vec![0.0; first.len()];
            (0..clusters.len()).for_each(|index| add(&mut sums, &clusters[pick(index)]));
            statistic(&sums)
        };
        let mut random = random(&[]);
        let mut resampled: Vec<f64> =
            (0..RESAMPLES).map(|_| figure(&mut |_| random.random_range(0..clusters.len()))).collect();
        resampled.sort_by(f64::total_cmp);
        Self {
            value: figure(&mut |index| index),
            low: resampled[RESAMPLES / 40],
            high: resampled[RESAMPLES - 1 - RESAMPLES / 40],
        }
    }

    /// As a signed percentage with its interval.
    pub fn percent(&self) -> String {
        format!("{:+.1}% ({:+.1} to {:+.1})", 100.0 * self.value, 100.0 * self.low, 100.0 * self.high)
    }
}

impl fmt::Display for Estimate {
    /// The figure and the interval's half-width.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(3);
        let sign = if formatter.sign_plus() && self.value >= 0.0 { "+" } else { "" };
        write!(formatter, "{sign}{:.digits$} ±{:.digits$}", self.value, (self.high - self.low) / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_normal_one_and_does_not_shrink_with_copies() {
        let coin = |copies| {
            Estimate::ratio((0..400).flat_map(|cluster| vec![(cluster, (cluster % 2) as f64, 1.0); copies]))
        };
        assert_eq!(coin(1).value, 0.5);
        assert!(((coin(1).high - coin(1).low) / 2.0 - 1.96 * 0.025).abs() < 0.005);
        assert_eq!(coin(10), coin(1));
    }
}
