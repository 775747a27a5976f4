//! Upper confidence bounds for trees, over vector returns.
//!
//! Nodes are where we choose and edges are our moves. The other side's replies are sampled: an edge
//! keeps the ones it has met as children, and draws new ones ever more rarely (progressive widening).

use std::ops::{Add, Mul};

use forespeak_dialogue::bargain::DISCOUNT;

/// The weight of the exploration bonus, for scores that span about 0 to 1.
const EXPLORATION: f32 = 0.5;
/// An edge that has been tried n times has drawn about n to this power replies.
const WIDENING: f32 = 0.85;

/// A value for each objective.
pub(crate) trait Return: Copy + Add<Output = Self> + Mul<f32, Output = Self> {}

impl<V: Copy + Add<Output = V> + Mul<f32, Output = V>> Return for V {}

/// One of our moves.
#[derive(Clone, Debug)]
pub(crate) struct Edge<M, V> {
    made: M,
    /// The sum of the returns, the prior's included, and their number.
    total: V,
    weight: f32,
    is_exact: bool,
    /// Descents through here, those still waiting for their roll-out included.
    visits: usize,
    draws: usize,
    replies: Vec<(M, usize)>,
}

impl<M, V: Return> Edge<M, V> {
    /// A move whose value starts at `prior`, which counts for `weight` roll-outs.
    pub(crate) fn new(made: M, prior: V, weight: f32) -> Self {
        Self {
            made,
            total: prior * weight,
            weight,
            is_exact: false,
            visits: 0,
            draws: 0,
            replies: Vec::new(),
        }
    }

    /// A move that ends the conversation with a known value.
    pub(crate) fn exact(made: M, value: V) -> Self {
        Self { is_exact: true, ..Self::new(made, value, 1.0) }
    }

    /// An untried move has no value, so it can never be played.
    fn mean(&self) -> Option<V> {
        (self.weight > 0.0).then(|| self.total * self.weight.recip())
    }
}

/// Where a reply leads.
#[derive(Clone, Debug)]
pub(crate) enum Node<M, V> {
    Choice(Vec<Edge<M, V>>),
    /// The conversation is over, with this value.
    End(V),
}

/// A path from the root that ends with one of our moves.
pub(crate) struct Descent<M> {
    /// Each node passed, with the edge taken.
    path: Vec<(usize, usize)>,
    /// The moves of both sides along the path.
    pub(crate) moves: Vec<M>,
    /// How many replies its last edge had drawn before.
    pub(crate) draw: usize,
}

/// A move once the search is over.
pub(crate) struct Tried<M, V> {
    pub(crate) made: M,
    /// The mean return.
    pub(crate) value: V,
    pub(crate) visits: usize,
    /// Each reply with its count and our moves after it, commonest first.
    pub(crate) replies: Vec<(M, usize, Vec<Self>)>,
}

pub(crate) struct Tree<M, V, S> {
    nodes: Vec<Node<M, V>>,
    score: S,
}

impl<M: Copy + PartialEq, V: Return, S: Fn(V) -> f32> Tree<M, V, S> {
    pub(crate) fn new(root: Vec<Edge<M, V>>, score: S) -> Self {
        Self { nodes: vec![Node::Choice(root)], score }
    }

    fn edge(&mut self, (node, edge): (usize, usize)) -> &mut Edge<M, V> {
        match &mut self.nodes[node] {
            Node::Choice(edges) => &mut edges[edge],
            Node::End(_) => unreachable!("a path passes only choices"),
        }
    }

    /// The edge with the best `Q + c sqrt(ln N / n)`. Roll-outs at the root go only to moves whose
    /// value is unknown.
    fn select(&self, edges: &[Edge<M, V>], is_root: bool) -> Option<usize> {
        let visits: usize = edges.iter().map(|edge| edge.visits).sum();
        let bound = |edge: &Edge<M, V>| {
            let score = edge.mean().map_or(0.0, &self.score);
            match edge.visits {
                _ if edge.is_exact => score,
                0 if edge.weight == 0.0 => f32::INFINITY,
                tried => score + EXPLORATION * (((visits + 1) as f32).ln() / (tried + 1) as f32).sqrt(),
            }
        };
        let candidates = (0..edges.len()).rev().filter(|&index| !(is_root && edges[index].is_exact));
        candidates.max_by(|&a, &b| bound(&edges[a]).total_cmp(&bound(&edges[b])))
    }

    /// Up to `count` descents. One that ends on a known value costs no roll-out, so a few more are tried.
    pub(crate) fn descend_batch(&mut self, count: usize) -> Vec<Descent<M>> {
        (0..4 * count).filter_map(|_| self.descend()).take(count).collect()
    }

    /// Walks down to a move that needs a roll-out. A walk that meets a known value backs it up and
    /// gives nothing.
    fn descend(&mut self) -> Option<Descent<M>> {
        let (mut path, mut moves, mut node) = (Vec::new(), Vec::new(), 0);
        let known = loop {
            let index = match &self.nodes[node] {
                Node::Choice(edges) => self.select(edges, node == 0)?,
                Node::End(value) => break *value,
            };
            let edge = self.edge((node, index));
            if edge.is_exact {
                break edge.total * DISCOUNT;
            }
            edge.visits += 1;
            path.push((node, index));
            moves.push(edge.made);
            if edge.replies.is_empty() || (edge.draws as f32) < (edge.visits as f32).powf(WIDENING) {
                edge.draws += 1;
                return Some(Descent { path, moves, draw: edge.draws - 1 });
            }
            let (reply, child) = edge.replies[(edge.visits - edge.draws) % edge.replies.len()];
            moves.push(reply);
            node = child;
        };
        self.back_up(&path, known);
        None
    }

    /// Records a descent's roll-out: the reply that it met, where that leads, and its return as seen
    /// from the descent's last move.
    pub(crate) fn grow(&mut self, descent: &Descent<M>, reply: M, child: Node<M, V>, value: V) {
        let (last, fresh) = (descent.path[descent.path.len() - 1], self.nodes.len());
        let replies = &mut self.edge(last).replies;
        // A reply that comes up again is listed again, so that it is revisited as often as it is likely.
        let node = replies.iter().find(|(met, _)| *met == reply).map_or(fresh, |&(_, node)| node);
        replies.push((reply, node));
        if node == fresh {
            self.nodes.push(child);
        }
        self.back_up(&descent.path, value);
    }

    fn back_up(&mut self, path: &[(usize, usize)], mut value: V) {
        for &step in path.iter().rev() {
            let edge = self.edge(step);
            edge.total = edge.total + value;
            edge.weight += 1.0;
            value = value * DISCOUNT;
        }
    }

    /// The root's moves that have a value, with all that grew from them.
    pub(crate) fn tried(&self) -> Vec<Tried<M, V>> {
        self.tried_at(0)
    }

    fn tried_at(&self, node: usize) -> Vec<Tried<M, V>> {
        let Node::Choice(edges) = &self.nodes[node] else { return Vec::new() };
        let tried = |edge: &Edge<M, V>| {
            let mut met = edge.replies.clone();
            met.sort_by_key(|&(_, child)| child);
            let alike = met.chunk_by(|a, b| a.1 == b.1);
            let mut replies: Vec<_> = alike.map(|it| (it[0].0, it.len(), self.tried_at(it[0].1))).collect();
            replies.sort_by_key(|&(_, count, _)| std::cmp::Reverse(count));
            Some(Tried { made: edge.made, value: edge.mean()?, visits: edge.visits, replies })
        };
        edges.iter().filter_map(tried).collect()
    }
}

#[cfg(test)]
mod tests {
    use forespeak_dialogue::{Act, Move, Price, Values};

    use super::*;

    fn gain(gain: f32) -> Values {
        Values { gain, ..Values::default() }
    }

    #[test]
    fn roll_outs_go_to_the_best_move_and_none_to_a_known_one() {
        let offers = [1.0, 9.0, 2.0].map(|price| Move::priced(Act::Counter, Price::new(price)));
        let mut root = offers.map(|made| Edge::new(made, Values::default(), 0.0)).to_vec();
        root.push(Edge::exact(Act::Agree.into(), gain(0.95)));
        let mut tree = Tree::new(root, |values: Values| values.gain);
        let mut tried = Vec::new();
        for _ in 0..60 {
            let Some(descent) = tree.descend() else { continue };
            let value = gain(descent.moves[0].price.unwrap().amount() as f32 / 10.0);
            tree.grow(&descent, Act::Agree.into(), Node::End(value), value);
            tried.push(descent.moves[0]);
        }
        assert!(offers.iter().all(|offer| tried.contains(offer)));
        assert!(tried.iter().filter(|&&made| made == offers[1]).count() > tried.len() * 2 / 3);
        let means: Vec<f32> = tree.tried().iter().map(|it| (it.value.gain * 100.0).round()).collect();
        assert_eq!(means, [10.0, 90.0, 20.0, 95.0]);
    }
}
