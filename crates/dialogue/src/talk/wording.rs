//! Words a talk's move from a fixed book of phrases.

use std::sync::LazyLock;

use serde::Deserialize;

use super::recommend::ANSWER_ACT;
use super::{Aim, Goal, Outcome, Progress, Stop};
use crate::task::TaskError;
use crate::text::Reply;
use crate::text::questions::Question;
use crate::text::words::{Keyword, words};
use crate::{Act, Side};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Book {
    greeting: Vec<String>,
    acknowledgement: Vec<String>,
    refusal: Vec<String>,
    pleasantry: Vec<String>,
    identity: Vec<String>,
    defer: Vec<String>,
    steer: Vec<String>,
    recommend: Vec<String>,
    accepted: Vec<String>,
    chat: Vec<String>,
    goodbye: Vec<String>,
}

static BOOK: LazyLock<Book> = LazyLock::new(|| {
    toml::from_str(include_str!("phrases.toml")).expect("the built-in phrase book is valid")
});

/// The ways to say the goal's target: the caller's, or else the phrase book's. None for keywords.
pub fn paraphrases(goal: &Goal) -> Vec<String> {
    match &goal.aim {
        Aim::Keywords(_) => Vec::new(),
        Aim::Reach { utterances, .. } => utterances.clone(),
        Aim::Recommend(it) if it.utterances.is_empty() => {
            BOOK.recommend.iter().map(|phrase| phrase.replace("{item}", &it.item)).collect()
        }
        Aim::Recommend(it) => it.utterances.clone(),
    }
}

fn listed(topics: &[String]) -> String {
    let quoted: Vec<String> = topics.iter().map(|topic| format!("“{topic}”")).collect();
    match quoted.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => quoted.concat(),
    }
}

fn is_open_question(question: &Question) -> bool {
    !matches!(question, Question::Pleasantry | Question::Identity)
}

/// The action of the task file that words `made`, unless the goal's own words do.
fn own_action(made: &Stop, progress: &Progress) -> Option<usize> {
    let task = progress.history.state.task();
    let act = task
        .find_act(Side::Us, &made.act.to_string())
        .filter(|_| made.keywords.is_empty() || made.act == "play-music")?;
    task.actions().iter().position(|action| action.act == act)
}

fn is_farewell(made: &Stop) -> bool {
    made.act == Act::Quit || made.act == "say-goodbye"
}

/// Words `made` as our next message. `target` is the paraphrase to say, if the move is to say one.
pub fn word(
    made: &Stop,
    target: &str,
    goal: &Goal,
    progress: &Progress,
    seed: u64,
) -> Result<Reply, TaskError> {
    let upcoming: Vec<Keyword> = progress.remaining.iter().map(|topic| Keyword::new(topic)).collect();
    // Counting on from a fixed start keeps neighbouring turns from sharing a phrase. One that would
    // say a keyword out of turn is passed over.
    let pick = |phrases: &[String]| {
        let start = (seed.wrapping_add(progress.our_turns() as u64) % phrases.len() as u64) as usize;
        let is_neutral = |phrase: &&String| {
            let said = words(&phrase.replace("{topics}", ""));
            upcoming.iter().all(|keyword| keyword.after(&said).is_none())
        };
        phrases
            .iter()
            .cycle()
            .skip(start)
            .take(phrases.len())
            .find(is_neutral)
            .unwrap_or(&phrases[start])
            .clone()
    };
    let defers = progress.questions.iter().filter(|it| is_open_question(it)).count()
        > usize::from(made.act == ANSWER_ACT);
    let is_accepted = matches!(goal.aim, Aim::Recommend(_))
        && progress.outcome == Outcome::Reached
        && progress.heard == Some(Act::Agree.into());
    let is_told = progress.heard.as_ref().is_some_and(|it| *it == Act::Inform || *it == "like")
        && progress.our_turns() > 0
        && progress.questions.is_empty();
    let openings = [
        (progress.our_turns() == 0 && !is_farewell(made), &BOOK.greeting),
        (is_told && !is_farewell(made), &BOOK.acknowledgement),
        (progress.was_refused, &BOOK.refusal),
        (progress.questions.contains(&Question::Pleasantry), &BOOK.pleasantry),
        (progress.questions.contains(&Question::Identity), &BOOK.identity),
        (defers, &BOOK.defer),
    ];
    let mut parts: Vec<String> =
        openings.iter().filter(|(applies, _)| *applies).map(|(_, phrases)| pick(phrases)).collect();
    let own = own_action(made, progress)
        .map_or(Ok(Vec::new()), |it| progress.history.state.phrases(Side::Us, it))?;
    parts.push(match () {
        () if !own.is_empty() => pick(&own),
        () if made.is_target => target.into(),
        () if !made.keywords.is_empty() => pick(&BOOK.steer).replace("{topics}", &listed(&made.keywords)),
        () if is_farewell(made) => pick(&BOOK.goodbye),
        () => pick(if is_accepted { &BOOK.accepted } else { &BOOK.chat }),
    });
    Ok(Reply { text: parts.join(" "), defers })
}

/// Tells the caller's own LLM what to say. It holds none of the other side's text.
pub fn instruction(made: &Stop, target: &str, progress: &Progress) -> Result<String, TaskError> {
    let own = own_action(made, progress).map_or(Ok(None), |it| progress.history.state.instruction(it))?;
    let topics = listed(&made.keywords);
    let task = own.unwrap_or_else(|| match made.keywords.len() {
        0 if made.is_target => format!("Say this word for word: “{target}”"),
        0 if is_farewell(made) => "Say goodbye politely.".into(),
        0 => "Reply naturally, and do not steer or recommend.".into(),
        _ if made.is_target => format!("Recommend {topics} by name, and ask whether they would like it."),
        1 => format!("Turn the talk naturally to {topics}, using that very wording."),
        _ => format!("Turn the talk naturally to {topics}, using those very words in that order."),
    });
    let is_answered = progress.questions.is_empty() || made.act == ANSWER_ACT;
    Ok(if is_answered { task } else { format!("Answer their question first. {task}") })
}
