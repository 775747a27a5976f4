//! TopDial's recommendation dialogues, and the paraphrases that DiffTOD ships for them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{DataError, Dialogue, Utterance, from_record, read_text};
use crate::Side;
use crate::bargain::Terms;
use crate::talk::{Aim, Goal, Profile, Recommendation};

#[derive(Deserialize)]
struct Record {
    id: Value,
    #[serde(default)]
    user_profile: BTreeMap<String, Value>,
    #[serde(default)]
    knowledge: Vec<[String; 3]>,
    /// The act, such as "Movie recommendation", and the item.
    target: [String; 2],
    conversation: Vec<Line>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    System(String),
    User(String),
}

fn name_of(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}

pub(super) fn dialogue(record: Value) -> Result<Dialogue, String> {
    let Record { id, user_profile, knowledge, target: [act, item], conversation } = from_record(record)?;
    let mut profile = Profile::new(user_profile);
    // Its keys are irregular, such as "Accepted Music" and "Reject", and its lists may be one text.
    for (key, values) in std::mem::take(&mut profile.others) {
        let listed = values.iter().flat_map(|it| it.split(';')).map(|it| it.trim().to_owned());
        match key.to_lowercase() {
            name if name.starts_with("accept") => profile.likes.extend(listed),
            name if name.starts_with("reject") => profile.rejects.extend(listed.filter(|it| *it != item)),
            _ => drop(profile.others.insert(key, values)),
        }
    }
    let act = act.to_lowercase();
    let domain =
        act.trim_end_matches(" recommendation").trim_start_matches("play ").replace("poi", "restaurant");
    let recommendation = Recommendation { item, domain, profile, knowledge, ..Recommendation::default() };
    let utterance = |line| match line {
        Line::System(text) => Utterance::said(Side::Us, text),
        Line::User(text) => Utterance::said(Side::Them, text),
    };
    Ok(Dialogue {
        goal: Some(Goal { aim: Aim::Recommend(Box::new(recommendation)), max_turns: Terms::DEFAULT_TURNS }),
        id: Some(name_of(&id)),
        utterances: conversation.into_iter().map(utterance).collect(),
        ..Dialogue::default()
    })
}

/// Gives each recommendation the paraphrases that `path` has under its id.
pub fn add_guidance(dialogues: &mut [Dialogue], path: &Path) -> Result<(), DataError> {
    #[derive(Deserialize)]
    struct Guidance {
        id: Value,
        target_semantic_guidance: Vec<String>,
    }
    let fault = |message: String| DataError { path: path.into(), message };
    let text = read_text(path)?;
    let records = serde_json::Deserializer::from_str(&text).into_iter::<Guidance>();
    let records = records.map(|record| record.map(|it| (name_of(&it.id), it.target_semantic_guidance)));
    let by_id: BTreeMap<_, _> =
        records.collect::<Result<_, _>>().map_err(|error| fault(error.to_string()))?;
    for dialogue in dialogues {
        if let (Some(Goal { aim: Aim::Recommend(recommendation), .. }), Some(id)) =
            (&mut dialogue.goal, &dialogue.id)
        {
            let given =
                by_id.get(id).ok_or_else(|| fault(format!("it has nothing for the dialogue {id}")))?;
            let usable = given.iter().filter(|text| recommendation.can_be_proposed_by(text));
            recommendation.utterances = usable.map(|text| text.trim().to_owned()).collect();
        }
    }
    Ok(())
}
