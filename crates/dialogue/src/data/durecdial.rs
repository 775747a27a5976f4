//! DuRecDial 2.0, in English and in Chinese.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Dialogue, Utterance, from_record};
use crate::Side;
use crate::bargain::Terms;
use crate::consistency::Subgoal;
use crate::talk::{Aim, Goal, Profile, Recommendation};
use crate::task::OTHER;
use crate::text::patterns;

const TERMS: &str = "**Non-commercial use only.** DuRecDial 2.0 (Liu, Wang, Niu, Wu and Che, EMNLP 2021) is under \
    CC BY-NC-SA 4.0, and so are these weights.";

/// The 13 goal types that are acts, in both languages.
const ACTS: [(&str, &str); 13] = [
    ("greetings", "寒暄"),
    ("ask-about-weather", "问天气"),
    ("ask-about-date", "问日期"),
    ("ask-questions", "提问"),
    ("q-and-a", "问答"),
    ("chat-about-stars", "关于明星的聊天"),
    ("play-music", "播放音乐"),
    ("music-on-demand", "音乐点播"),
    ("movie-recommendation", "电影推荐"),
    ("music-recommendation", "音乐推荐"),
    ("food-recommendation", "美食推荐"),
    ("poi-recommendation", "兴趣点推荐"),
    ("say-goodbye", "再见"),
];

patterns! {
    STEP = r"^\s*\[[0-9]+\]\s*";
    /// The Chinese files put spaces between words.
    GAP = r" *([\p{Han}，。！？、：；《》“”（）]) *";
}

#[derive(Deserialize)]
struct Record {
    goal: String,
    user_profile: BTreeMap<String, Value>,
    conversation: Vec<String>,
    goal_type_list: Vec<String>,
    #[serde(default)]
    goal_topic_list: Vec<String>,
    knowledge: Vec<Facts>,
}

/// An English utterance has one triple or none, and a Chinese one a list.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a triple or a list of triples")]
enum Facts {
    One([String; 3]),
    Many(Vec<Vec<String>>),
}

fn tidy(text: &str) -> String {
    let text = STEP.replace(text.trim(), "");
    let is_chinese = text.chars().any(|letter| ('\u{4e00}'..='\u{9fff}').contains(&letter));
    if is_chinese { GAP.replace_all(&text, "$1").into() } else { text.into() }
}

fn slug(goal_type: &str) -> String {
    tidy(goal_type).to_lowercase().replace('&', " and ").replace(' ', "-")
}

/// A step with no topic repeats its goal type in that place.
fn subgoal(goal_type: &str, topic: Option<&String>) -> Subgoal {
    Subgoal {
        act: Some(act(goal_type)).filter(|it| *it != OTHER).map_or_else(|| slug(goal_type), String::from),
        topic: topic.map(|it| tidy(it)).filter(|it| !it.is_empty() && *it != tidy(goal_type)),
    }
}

fn act(goal_type: &str) -> &'static str {
    let name = slug(goal_type);
    ACTS.iter().find(|(english, chinese)| name == *english || name == *chinese).map_or(OTHER, |(act, _)| act)
}

fn domain(goal_type: &str) -> Option<&'static str> {
    act(goal_type).strip_suffix("-recommendation")
}

/// The domain and the item of the last step that recommends. Of two items, the user accepts the second.
fn target(steps: &str) -> Option<(&'static str, String)> {
    steps.rsplit("-->").find_map(|step| {
        let (goal_type, items) = step.trim().strip_suffix(')')?.split_once('(')?;
        Some((domain(goal_type)?, tidy(items.rsplit(['、', '\u{1}']).next()?)))
    })
}

/// Its keys are irregular, such as "Accepted Music" beside "Accepted music".
fn profile(fields: BTreeMap<String, Value>, item: &str) -> Profile {
    let mut profile = Profile::new(fields);
    for (key, values) in std::mem::take(&mut profile.others) {
        let starts = |leads: &[&str]| leads.iter().any(|lead| key.to_lowercase().starts_with(lead));
        let values = values.iter().map(|it| tidy(it));
        match () {
            () if starts(&["reject", "拒绝", "没有接受"]) => profile.rejects.extend(values),
            () if starts(&["accept", "favorite", "喜欢", "同意", "接受"]) => {
                profile.likes.extend(values)
            }
            () => drop(profile.others.insert(tidy(&key), values.collect())),
        }
    }
    // The profile is the one after the dialogue, so it may give the outcome away.
    [&mut profile.likes, &mut profile.rejects]
        .into_iter()
        .for_each(|list| list.retain(|it| !it.eq_ignore_ascii_case(item)));
    profile
}

fn aim(recommendation: Recommendation) -> Option<Goal> {
    Some(Goal { aim: Aim::Recommend(Box::new(recommendation)), max_turns: Terms::DEFAULT_TURNS })
        .filter(|goal| goal.validate().is_ok())
}

/// A dialogue that recommends nothing has no goal.
pub(super) fn dialogue(record: Value) -> Result<Dialogue, String> {
    let Record { goal, user_profile, conversation, goal_type_list, goal_topic_list, knowledge } =
        from_record(record)?;
    if conversation.len() != goal_type_list.len() {
        return Err(format!(
            "it has {} utterances but {} goal types",
            conversation.len(),
            goal_type_list.len()
        ));
    }
    let mut facts: Vec<[String; 3]> = Vec::new();
    for own in knowledge {
        let own = match own {
            Facts::One(triple) => vec![triple],
            Facts::Many(triples) => triples.into_iter().filter_map(|it| it.try_into().ok()).collect(),
        };
        facts.extend(own.into_iter().map(|triple| triple.map(|it| tidy(&it))));
    }
    facts.dedup();
    let recommendation = target(&goal).map(|(domain, item)| Recommendation {
        profile: profile(user_profile, &item),
        item,
        domain: domain.into(),
        knowledge: facts,
        ..Recommendation::default()
    });
    let we_open = goal_type_list.first().is_some_and(|first| act(first) == "greetings");
    let utterance = |(index, (text, goal_type)): (usize, (&String, &String))| {
        let (text, act, is_ours) = (tidy(text), act(goal_type), index.is_multiple_of(2) == we_open);
        // A step spans several turns, and may offer another item first. Only one that names ours proposes it.
        let is_about_item = |it: &Recommendation| act == it.proposal() || act == "play-music";
        let strays = recommendation.as_ref().is_some_and(|it| is_about_item(it) && !it.is_named_in(&text));
        let act = is_ours.then(|| if strays { OTHER } else { act }.into());
        let subgoal = Some(subgoal(goal_type, goal_topic_list.get(index)));
        Utterance { act, subgoal, ..Utterance::said(if is_ours { Side::Us } else { Side::Them }, text) }
    };
    let utterances = conversation.iter().zip(&goal_type_list).enumerate().map(utterance).collect();
    Ok(Dialogue { goal: recommendation.and_then(aim), utterances, terms: Some(TERMS), ..Dialogue::default() })
}

/// A test case with no dialogue: a goal type and an item.
pub(super) fn bare_target(record: Value) -> Result<Dialogue, String> {
    #[derive(Deserialize)]
    struct Target {
        goal: String,
        topic: String,
    }
    let Target { goal, topic } = from_record(record)?;
    let domain = domain(&goal).ok_or_else(|| format!("`{goal}` is not a goal that recommends"))?;
    let recommendation =
        Recommendation { item: tidy(&topic), domain: domain.into(), ..Recommendation::default() };
    Ok(Dialogue { goal: aim(recommendation), terms: Some(TERMS), ..Dialogue::default() })
}
