//! Contexts that differ from a real one in one thing, taken from another conversation.

use rand::seq::IndexedRandom;

use super::{Context, Phrase};
use crate::Random;

/// What a counterfactual changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Something that they like, and that bears on the turn, becomes something that they reject.
    Preference,
    /// A fact that bears on the turn gets the object of another with its relation.
    Fact,
    /// The topic becomes that of another turn with the same act, and brings its facts.
    Subgoal,
}

impl Change {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Preference, Self::Fact, Self::Subgoal];
}

impl Context {
    /// This context with one change; none if neither it nor the `donors` have what that takes.
    pub fn changed(&self, change: Change, donors: &[&Self], random: &mut Random) -> Option<Self> {
        let (focus, mut changed) = (self.focus(), self.clone());
        match change {
            Change::Preference => {
                let likes: Vec<_> =
                    focus.likes.iter().filter(|it| it.is_due && focus.is_topic_new()).collect();
                let like = likes.choose(random)?.text;
                changed.profile.likes.retain(|it| it != like);
                changed.profile.rejects = vec![like.into()];
            }
            Change::Fact => {
                let facts: Vec<_> =
                    focus.shown_facts().filter(|it| it.news.is(&Phrase::new(&it.triple[2]))).collect();
                let old = facts.choose(random)?.triple;
                let others = donors
                    .iter()
                    .flat_map(|it| &it.knowledge)
                    .filter(|it| it[1] == old[1] && it[2] != old[2]);
                let object = &others.collect::<Vec<_>>().choose(random).copied()?[2];
                changed.knowledge.iter_mut().filter(|it| *it == old).for_each(|it| it[2] = object.clone());
            }
            Change::Subgoal => {
                let old = &self.subgoal;
                let differs = |it: &&&Self| {
                    it.subgoal.act == old.act && it.subgoal.topic.is_some() && it.subgoal.topic != old.topic
                };
                let donor = **donors.iter().filter(differs).collect::<Vec<_>>().choose(random)?;
                let topic = donor.subgoal.topic.as_ref()?;
                changed.knowledge.extend(donor.knowledge.iter().filter(|it| it.contains(topic)).cloned());
                changed.subgoal = donor.subgoal.clone();
            }
        }
        Some(changed)
    }
}
