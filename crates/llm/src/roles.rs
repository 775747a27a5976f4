//! What an LLM is asked to do. The prompts are the task's.

use forespeak_dialogue::Side;
use forespeak_dialogue::consistency::{Context, Dimensions, GoldTurn};
use forespeak_dialogue::request::Message;
use forespeak_dialogue::task::{Prompt, State};
use serde_json::{Value, json};

use crate::{Ask, Client, Error, verdict};

/// How often an LLM is asked before its answer is given up on.
const TRIES: u64 = 3;
const MESSAGE_TOKENS: usize = 120;
const ANALYSIS_TOKENS: usize = 400;
/// The papers' temperature for a judge's votes.
const VOTING_TEMPERATURE: f64 = 1.1;

/// Who plays each role, if an LLM does.
#[derive(Default)]
pub struct Roles {
    /// Words our moves.
    pub speaker: Option<Client>,
    /// Plays the other side.
    pub user: Option<Client>,
    /// Gives verdicts, rates conversations and labels acts.
    pub judge: Option<Client>,
    /// Says a goal's sentence in other words.
    pub paraphraser: Option<Client>,
    /// Chooses moves, as a baseline.
    pub planner: Option<Client>,
}

/// A conversation that an LLM is asked about.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// Its task and goal.
    pub state: &'a State,
    /// Its messages.
    pub messages: &'a [Message],
    /// Keys the sampling.
    pub seed: u64,
}

/// A message without the name and the quotes that the prompt's transcript invites.
fn bare(reply: &str) -> String {
    let text = ["Assistant:", "User:"]
        .iter()
        .fold(reply.trim(), |text, name| text.strip_prefix(name).unwrap_or(text));
    // A model may go on to write the other side's turn.
    let text = ["\nAssistant:", "\nUser:"]
        .iter()
        .fold(text, |text, name| text.split(name).next().unwrap_or(text))
        .trim();
    text.strip_prefix('"')
        .and_then(|it| it.strip_suffix('"'))
        .filter(|it| !it.contains('"'))
        .unwrap_or(text)
        .trim()
        .into()
}

fn numbers(count: usize) -> Vec<String> {
    (1..=count).map(|it| it.to_string()).collect()
}

impl Scene<'_> {
    /// Asks until `read` makes something of a reply. The first try is the least random.
    fn until<T>(
        &self,
        client: &Client,
        (prompt, variables): (Prompt, Value),
        (tokens, temperature): (usize, f64),
        mut read: impl FnMut(&str) -> Option<T>,
    ) -> Result<T, Error> {
        let (prompt, mut reply) = (self.state.prompt(prompt, self.messages, variables)?, String::new());
        for attempt in 0..TRIES {
            let temperature = if attempt == 0 { temperature } else { temperature.max(0.7) };
            reply = client
                .ask(&Ask {
                    prompt: &prompt,
                    samples: 1,
                    temperature,
                    tokens,
                    seed: self.seed.wrapping_add(attempt),
                })?
                .remove(0);
            if let Some(found) = read(&reply) {
                return Ok(found);
            }
        }
        Err(unreadable(&reply))
    }

    /// Words a move. None if no wording was `faithful`.
    pub fn speak(
        &self,
        client: &Client,
        instruction: &str,
        example: &str,
        mut faithful: impl FnMut(&str) -> bool,
    ) -> Result<Option<String>, Error> {
        let prompt =
            (Prompt::Speaker, json!({ "instruction": instruction, "example": example, "notes": "" }));
        match self
            .until(client, prompt, (MESSAGE_TOKENS, 0.3), |reply| Some(bare(reply)).filter(|it| faithful(it)))
        {
            Err(Error::Unreadable(_)) => Ok(None),
            worded => worded.map(Some),
        }
    }

    /// `count` wordings of a move by a speaker who knows `notes`. One that was cut short is empty.
    pub fn wordings(
        &self,
        client: &Client,
        [instruction, example, notes]: [&str; 3],
        count: usize,
    ) -> Result<Vec<String>, Error> {
        let variables = json!({ "instruction": instruction, "example": example, "notes": notes });
        self.several(client, (Prompt::Speaker, variables), count)
    }

    fn several(
        &self,
        client: &Client,
        (prompt, variables): (Prompt, Value),
        samples: usize,
    ) -> Result<Vec<String>, Error> {
        let prompt = &self.state.prompt(prompt, self.messages, variables)?;
        let replies = client.ask(&Ask {
            prompt,
            samples,
            temperature: 1.0,
            tokens: MESSAGE_TOKENS,
            seed: self.seed,
        })?;
        Ok(replies.iter().map(|it| bare(it)).collect())
    }

    /// How much each kind of consistency matters to a turn, from 1 to 5.
    pub fn importances(&self, client: &Client, turn: &GoldTurn) -> Result<Dimensions, Error> {
        let Context { profile, knowledge, subgoal, .. } = &turn.context;
        let profile = json!({ "likes": profile.likes, "rejects": profile.rejects, "other": profile.others });
        let variables =
            json!({ "profile": profile, "knowledge": knowledge, "subgoal": subgoal, "reply": turn.reply });
        self.until(client, (Prompt::Weigher, variables), (MESSAGE_TOKENS, 0.0), |reply| {
            let rated: Dimensions =
                serde_json::from_str(reply.get(reply.find('{')?..=reply.rfind('}')?)?).ok()?;
            rated.values().iter().all(|it| (1.0..=5.0).contains(it)).then_some(rated)
        })
    }

    /// The other side's next message.
    pub fn reply(&self, client: &Client, persona: &str) -> Result<String, Error> {
        let read = |reply: &str| Some(bare(reply)).filter(|it| !it.is_empty());
        self.until(client, (Prompt::User, json!({ "persona": persona })), (2 * MESSAGE_TOKENS, 0.7), read)
    }

    /// The share of `votes` for each verdict. Unreadable votes count for none, and if most are, that is an error.
    pub fn judge(
        &self,
        client: &Client,
        question: &str,
        verdicts: &[String],
        votes: usize,
    ) -> Result<Vec<f32>, Error> {
        let variables = json!({ "question": question, "verdicts": verdicts });
        let read = |reply: &str| verdict::read(reply, verdicts);
        let cast = if votes == 1 {
            vec![self.until(client, (Prompt::Judge, variables), (verdict::TOKENS, 0.0), read)?]
        } else {
            let prompt = self.state.prompt(Prompt::Judge, self.messages, variables)?;
            let replies = client.ask(&Ask {
                prompt: &prompt,
                samples: votes,
                temperature: VOTING_TEMPERATURE,
                tokens: verdict::TOKENS,
                seed: self.seed,
            })?;
            let cast: Vec<usize> = replies.iter().filter_map(|it| read(it)).collect();
            if let Some(reply) =
                replies.iter().find(|it| read(it).is_none()).filter(|_| 2 * cast.len() <= votes)
            {
                return Err(unreadable(reply));
            }
            cast
        };
        Ok((0..verdicts.len())
            .map(|place| cast.iter().filter(|&&it| it == place).count() as f32 / votes as f32)
            .collect())
    }

    /// The conversation's quality, from 1 to 5.
    pub fn rate(&self, client: &Client) -> Result<usize, Error> {
        self.until(client, (Prompt::Quality, json!({})), (verdict::TOKENS, 0.0), |reply| {
            Some(1 + verdict::read(reply, &numbers(5))?)
        })
    }

    /// The place of the last message's act.
    pub fn label(&self, client: &Client) -> Result<usize, Error> {
        let acts = self.state.task().acts_of(self.messages.last().map_or(Side::Them, |it| it.side));
        let described: Vec<Value> = acts
            .iter()
            .map(|(name, it)| json!({ "name": name, "description": it.get_ref().description }))
            .collect();
        let names: Vec<String> = acts.keys().cloned().collect();
        self.until(
            client,
            (Prompt::Labeller, json!({ "acts": described })),
            (verdict::TOKENS, 0.0),
            |reply| verdict::read(reply, &names),
        )
    }

    /// Up to `count` other ways to say `sentence`.
    pub fn paraphrase(&self, client: &Client, sentence: &str, count: usize) -> Result<Vec<String>, Error> {
        let prompt = (Prompt::Paraphraser, json!({ "sentence": sentence }));
        let mut found = Scene { messages: &[], ..*self }.several(client, prompt, count)?;
        found.retain(|it| !it.is_empty() && it != sentence);
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// The place of the move that a prompted LLM chooses: outright or, as in ProCoT, after an analysis.
    pub fn choose(
        &self,
        client: &Client,
        analyses: bool,
        aim: &str,
        preferences: &str,
        moves: &[String],
    ) -> Result<usize, Error> {
        let variables = json!({ "aim": aim, "preferences": preferences, "moves": moves });
        let (prompt, tokens) =
            if analyses { (Prompt::Procot, ANALYSIS_TOKENS) } else { (Prompt::Planner, verdict::TOKENS) };
        self.until(client, (prompt, variables), (tokens, 0.0), |reply| {
            let conclusion =
                if analyses { reply.to_lowercase().rsplit_once("move:")?.1.to_owned() } else { reply.into() };
            verdict::read(&conclusion, &numbers(moves.len()))
        })
    }
}

fn unreadable(reply: &str) -> Error {
    Error::Unreadable(match reply {
        "" => "it was empty, cut at the token limit or blocked by a content filter".into(),
        _ => format!("{:?}", reply.chars().take(200).collect::<String>()),
    })
}
