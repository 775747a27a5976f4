//! The rows that time whole requests and replies.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use forespeak::{Drafter, Message, Planner, Replier, Request, Role, Side, Strategy};
use forespeak_nn::language::generation::{Generator, Prompt};

use super::timer::Timer;
use crate::chat::road_bike;
use crate::options::Common;

/// The tokens of a prompt, and the replies to it. Must match `benches/generation.py`.
const GENERATIONS: [(usize, usize); 3] = [(32, 1), (256, 1), (256, 4)];
const NEW_TOKENS: usize = 32;
const THEIR_MESSAGES: [&str; 4] = [
    "Hi, is the bike still for sale? How old are the tyres?",
    "I see you're asking $300, but I found one for 210 nearby. Would you take $180?",
    "That's still too much for me.",
    "Ok, I could stretch to 205 and be there at 6.",
];
const SMALL_TALK: [&str; 4] = [
    "I have a free evening for once.",
    "I love drawing, mostly birds.",
    "Why do you ask?",
    "I was in Lisbon last spring.",
];
const FIRST_REQUEST: &str = r#"{"goal": {"type": "negotiate", "role": "seller", "item": "road bike", "list_price": 300, "limit": 220},
    "messages": [{"role": "user", "content": "Is it still for sale? I can do $180."}]}"#;

const EIGHT_TURNS: &str = r#"{"goal": {"type": "keywords", "keywords": ["weekend", "work", "tired", "coffee", "morning", "run",
    "park", "dog", "walk", "rain", "book", "read", "movie", "dinner", "cook", "pasta"]}}"#;
const RECOMMEND: &str = r#"{"goal": {"type": "recommend", "item": "Spirited Away", "domain": "movie",
    "profile": {"likes": ["drawing", "travel"]}}}"#;

pub(super) fn run(timer: &Timer, common: &Common, is_drafted: bool) -> Result<()> {
    let mut planner = common.planner()?;
    if is_drafted {
        planner.set_drafter(common.drafter()?);
    }
    if let Some(replier) = planner.replier() {
        return GENERATIONS.into_iter().try_for_each(|(prompt, replies)| {
            let name = format!("{replies} x {NEW_TOKENS} tokens after {prompt}");
            timer.time(&name, replier.device_name(), || generate(replier, prompt, replies).map(|()| None))
        });
    }
    let device = planner.drafter().map_or(planner.device_name(), Drafter::device_name);
    for (name, request) in if is_drafted { drafts(&planner)? } else { moves(&planner)? } {
        timer.time(name, device, || Ok(pollster::block_on(planner.plan(&request))?.passes))?;
    }
    if !is_drafted {
        timer.time("start-up to first answer", device, || first_answer(common).map(|()| None))?;
    }
    Ok(())
}

fn moves(planner: &Planner) -> Result<Vec<(&'static str, Request)>> {
    let rows = [
        ("policy move", Strategy::Policy, Some(0), 4),
        ("policy move with its plan", Strategy::Policy, None, 4),
        ("hybrid move, 64 roll-outs", Strategy::Hybrid, Some(0), 4),
        ("search move, 64 roll-outs", Strategy::Search, Some(0), 4),
        ("policy move, 199 messages", Strategy::Policy, Some(0), 100),
        ("policy move, 1,999 messages", Strategy::Policy, Some(0), 1000),
    ];
    let row = |(name, strategy, lookahead, theirs)| {
        Ok((
            name,
            Request {
                planner: Some(strategy),
                lookahead,
                ..conversation(planner, bike(), THEIR_MESSAGES, theirs)?
            },
        ))
    };
    let recommending = [
        ("recommend move", Some(0), 2),
        ("recommend move with its plan", None, 2),
        ("recommend move, 1,999 messages", Some(0), 1000),
    ];
    let recommend = |(name, lookahead, theirs)| {
        Ok((
            name,
            Request {
                lookahead,
                ..conversation(planner, Request::from_json(RECOMMEND)?, SMALL_TALK, theirs)?
            },
        ))
    };
    rows.into_iter().map(row).chain(recommending.map(recommend)).collect()
}

fn drafts(planner: &Planner) -> Result<Vec<(&'static str, Request)>> {
    let drafted = |request| Request { draft: Some(true), lookahead: None, ..request };
    let [keywords, recommend] = [EIGHT_TURNS, RECOMMEND].map(Request::from_json);
    Ok(vec![
        ("draft, 8 turns with 16 keywords", drafted(keywords?)),
        ("draft, 5 paraphrases", drafted(recommend?)),
        ("draft, bargaining after 7 messages", drafted(conversation(planner, bike(), THEIR_MESSAGES, 4)?)),
        (
            "text move, 16 roll-outs",
            Request { planner: Some(Strategy::Text), ..conversation(planner, bike(), THEIR_MESSAGES, 4)? },
        ),
    ])
}

/// Draws replies that have no stop token, so that each has the same length.
fn generate(replier: &Replier, prompt: usize, replies: usize) -> Result<()> {
    let model = replier.model();
    let tokens: Vec<i32> = (0..prompt).map(|at| (at * 7919 % model.tokens()) as i32).collect();
    let prompts: Vec<Prompt> =
        (0..replies as u32).map(|stream| Prompt { tokens: &tokens, stream, temperature: 1.0 }).collect();
    let generator = Generator { model, banned: &[], stops: &[], most_tokens: NEW_TOKENS, top_p: 0.9 };
    Ok(pollster::block_on(generator.generate(&prompts)).map(drop)?)
}

fn bike() -> Request {
    Request::new(road_bike(Role::Seller))
}

/// A conversation with this many messages of theirs, and the planner's real replies between.
fn conversation(planner: &Planner, start: Request, texts: [&str; 4], theirs: usize) -> Result<Request> {
    let mut request = Request { lookahead: Some(0), ..start };
    for text in texts {
        request.messages.push(Message::new(Side::Them, text));
        let reply = pollster::block_on(planner.plan(&request))?.reply;
        request.messages.push(Message::new(Side::Us, reply));
    }
    let last_round = request.messages[request.messages.len() - 2..].to_vec();
    request.messages =
        request.messages.into_iter().chain(last_round.into_iter().cycle()).take(2 * theirs - 1).collect();
    Ok(request)
}

/// Runs this program afresh on one request, with a full plan.
fn first_answer(common: &Common) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["plan", "--json", "--device", &format!("{:?}", common.device).to_lowercase(), "--model"])
        .arg(&common.model);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    child.stdin.take().expect("stdin is piped").write_all(FIRST_REQUEST.as_bytes())?;
    ensure!(child.wait()?.success(), "`forespeak plan` failed");
    Ok(())
}
