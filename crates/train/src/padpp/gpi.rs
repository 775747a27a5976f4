//! Choosing the teacher. By generalised policy improvement, it is the remembered preference, and its
//! action, that does best under the current preference.
//!
//! ```text
//! (π_teacher, w_teacher) = argmax over a in A, w_i in W of  w · Q(s, a, w_i)
//! ```

pub(super) use forespeak::decide::dot;

/// The open action with the best `w · Q`, and that score. `q` is `[actions, objectives]`.
pub(super) fn greedy(q: &[f32], w: &[f32], open: &[usize]) -> (usize, f32) {
    let scored = open.iter().map(|&action| (action, dot(&q[action * w.len()..], w)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1)).expect("some action is open")
}

/// The teacher's place in `q`, and its action. `q` has one `[actions, objectives]` table a preference.
pub(super) fn teacher<'a>(q: impl Iterator<Item = &'a [f32]>, w: &[f32], open: &[usize]) -> (usize, usize) {
    let best = q.map(|q| greedy(q, w, open)).enumerate().max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1));
    best.map(|(place, (action, _))| (place, action)).expect("there is a preference")
}

/// The minimum-distance teacher: the preference in `past` that is nearest to `w` by cosine.
pub(super) fn nearest<'a>(past: &[&'a [f32]], w: &[f32]) -> Option<&'a [f32]> {
    let cosine = |other: &[f32]| dot(other, w) / dot(other, other).sqrt();
    past.iter().copied().max_by(|a, b| cosine(a).total_cmp(&cosine(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_teacher_is_best_under_the_current_preference_among_open_actions() {
        let q = [[1.0, 0.0, -9.0, -9.0, 5.0, 5.0], [0.0, 1.0, 0.6, 0.6, 5.0, 5.0]];
        let teach = |w: [f32; 2]| teacher(q.iter().map(|it| it.as_slice()), &w, &[0, 1]);
        assert_eq!([[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]].map(teach), [(0, 0), (1, 1), (1, 0)]);
    }

    #[test]
    fn nearness_is_by_angle_and_not_by_product() {
        assert_eq!(nearest(&[&[1.0, 0.0], &[0.5, 0.5]], &[0.6, 0.4]), Some([0.5, 0.5].as_slice()));
    }
}
