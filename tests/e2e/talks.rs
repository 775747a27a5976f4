//! `keywords`, `reach` and `recommend` goals, with no drafter.

use forespeak::{Act, ActName, Answer, Message, Request, Side, Status};
use forespeak_dialogue::random;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::support::plan;

fn request(goal: Value) -> Request {
    Request::from_json(&json!({ "goal": goal }).to_string()).unwrap()
}

/// Our answer to the start, and to each of their messages.
fn play(mut request: Request, theirs: &[&str]) -> Vec<Answer> {
    let mut answers = vec![plan(&request)];
    for text in theirs {
        let reply = answers.last().unwrap().reply.clone();
        request.messages.extend([Message::new(Side::Us, reply), Message::new(Side::Them, *text)]);
        answers.push(plan(&request));
    }
    answers
}

fn planned(answer: &Answer) -> Vec<&str> {
    answer.plan.iter().flat_map(|turn| &turn.made.keywords).map(String::as_str).collect()
}

fn acts(answers: &[Answer]) -> Vec<ActName> {
    answers.iter().map(|answer| answer.next_move.act.clone()).collect()
}

#[test]
fn replanning_drops_what_either_side_said_in_order() {
    let goal = request(json!({"type": "keywords", "keywords": ["dog", "park", "hike", "New York", "rain"]}));
    let answers = play(goal, &["Rain is bad, but I went hiking.", "It rained there too."]);
    assert_eq!(planned(&answers[0]), ["dog", "park", "hike", "New York", "rain"]);
    assert_eq!(planned(&answers[1]), ["New York", "rain"], "rain came out of turn");
    assert!(answers[2].status == Status::Reached && answers[2].next_move.act == Act::Chat);
}

#[test]
fn keywords_are_reached_in_time_with_no_help_and_every_plan_has_the_rest() {
    const WORDS: [&str; 9] = ["dog", "think", "hear", "talk", "ice cream", "C++", "café", "mind", "{topics}"];
    for seed in 0..200 {
        let mut random = random(&[seed]);
        let max_turns = random.random_range(1..=8);
        let count = random.random_range(1..=2 * max_turns);
        let keywords: Vec<&str> = (0..count).map(|_| *WORDS.choose(&mut random).unwrap()).collect();
        let goal = json!({"type": "keywords", "keywords": keywords, "max_turns": max_turns});
        let answers = play(request(goal), &vec!["Hm."; max_turns]);
        assert_eq!(planned(&answers[0]), keywords);
        assert!(answers.iter().all(|answer| keywords.ends_with(&planned(answer))));
        assert_eq!(answers[max_turns].status, Status::Reached, "{keywords:?} in {max_turns}");
    }
}

#[test]
fn brevity_shortens_the_plan() {
    let turns = |goal: Value, objective: &str| {
        plan(&Request::from_json(&json!({"goal": goal, "preferences": {objective: 1}}).to_string()).unwrap())
            .plan
            .len()
    };
    let keywords = json!({"type": "keywords", "keywords": ["a", "b", "c", "d", "e", "f"]});
    assert_eq!((turns(keywords.clone(), "coverage"), turns(keywords, "brevity")), (6, 2));
    let reach = json!({"type": "reach", "utterances": ["Our garden centre sells tulips."]});
    assert_eq!((turns(reach.clone(), "success"), turns(reach, "brevity")), (7, 1));
}

#[test]
fn a_reach_goal_leads_up_to_one_of_its_utterances() {
    let utterances = ["Come hiking with our club!", "Our hiking club would welcome you."];
    let answers = play(request(json!({"type": "reach", "utterances": utterances})), &["Hm.", "Hm.", "Ok."]);
    assert_eq!(acts(&answers), [Act::Steer, Act::Steer, Act::Say, Act::Chat]);
    assert_eq!(planned(&answers[0]), ["hiking", "club"]);
    assert!(
        utterances.iter().any(|it| answers[2].reply.ends_with(it)) && answers[3].status == Status::Reached
    );
}

fn film() -> Request {
    request(
        json!({"type": "recommend", "item": "Up", "domain": "movie", "knowledge": [["Up", "rating", "8.3"], ["Pixar", "made", "Up"]],
        "profile": {"name": "Sam", "age": 30, "likes": ["balloons", "horror comics"], "rejects": "Horrors"}}),
    )
}

/// Our answer after we have proposed the film, and then to each of their messages.
fn after_proposal(theirs: &[&str]) -> Vec<Answer> {
    let mut request = film();
    request.messages =
        vec![Message::new(Side::Us, "You might like Up."), Message::new(Side::Them, theirs[0])];
    play(request, &theirs[1..])
}

#[test]
fn a_recommendation_needs_their_yes_and_takes_no_for_an_answer() {
    assert!(play(film(), &["Yes, sure."]).iter().all(|answer| answer.status == Status::Open));
    let accepted =
        after_proposal(&["What is its rating?", "Sounds great.", "Actually no, I changed my mind."]);
    assert!(
        accepted[0].next_move.act == "q-and-a"
            && accepted[0].reply.contains("8.3")
            && !accepted[0].needs_human
    );
    assert_eq!(
        accepted.iter().map(|it| it.status).collect::<Vec<_>>(),
        [Status::Open, Status::Reached, Status::Open]
    );
    assert!(after_proposal(&["Who is in it?"])[0].needs_human);

    let refused = after_proposal(&["No thanks.", "I said no to Up. Not interested.", "Fine, I'll watch Up."]);
    assert!(refused[..2].iter().all(|it| !it.reply.contains("Up")));
    assert_eq!(
        (refused[1].reason.as_deref(), refused[2].status),
        (Some("they turned it down"), Status::Reached)
    );

    let left = after_proposal(&["Ok, leave me alone", "thanks"]);
    assert!(left.iter().all(|it| it.status == Status::Failed && it.next_move.act == "say-goodbye"));
}

#[test]
fn nothing_that_they_reject_comes_up_and_nobody_is_pestered() {
    const REPLIES: [&str; 6] =
        ["Hm.", "No thanks.", "I love that!", "Boring.", "Why?", "Play me some music."];
    for seed in 0..100 {
        let mut random = random(&[seed]);
        let rejects: Vec<&str> =
            ["music", "food", "weather", "restaurants", "horror"].sample(&mut random, 3).copied().collect();
        let goal = json!({"type": "recommend", "item": "Up", "domain": (["movie", "book"].choose(&mut random)),
            "profile": {"likes": ["horror comics", "kites"], "rejects": rejects}});
        let preferences = json!({"sentiment": random.random::<f32>(), "item": random.random::<f32>()});
        let request = Request::from_json(
            &json!({"goal": goal, "preferences": preferences, "lookahead": 0}).to_string(),
        )
        .unwrap();
        let theirs: Vec<&str> = (0..10).map(|_| *REPLIES.choose(&mut random).unwrap()).collect();
        let answers = play(request, &theirs);
        let proposes = |answer: &Answer| answer.reply.contains("“Up”");
        assert!(
            answers
                .iter()
                .all(|it| rejects.iter().all(|rejected| !it.reply.to_lowercase().contains(rejected))),
            "{answers:?}"
        );
        assert!(answers.iter().filter(|it| proposes(it)).count() <= 3);
        assert!(
            answers
                .windows(2)
                .zip(&theirs)
                .all(|(pair, said)| !(pair.iter().all(proposes) && ["Hm.", "No thanks."].contains(said)))
        );
    }
}

#[test]
fn weight_on_the_item_brings_the_proposal_forward() {
    let proposal = |objective: &str| {
        let answer =
            plan(&Request { preferences: forespeak::ByObjective::new([objective], [1.0]), ..film() });
        answer.plan.iter().position(|turn| turn.made.act == "movie-recommendation").unwrap_or(usize::MAX)
    };
    assert!(proposal("item") < proposal("sentiment"));
    let built_in = forespeak::Task::built_in("recommend").unwrap();
    assert_eq!(crate::support::planner().specialist("recommend").unwrap().task.source(), built_in.source());
}

#[test]
fn a_mention_is_not_a_proposal_and_a_denial_says_nothing() {
    let status = |mut request: Request, ours: &str| {
        request.messages = vec![Message::new(Side::Us, ours), Message::new(Side::Them, "Yes")];
        plan(&request).status
    };
    let mentions =
        ["Have you seen Up?", "I would not recommend Up. Do you like comedies?", "You might like Up."];
    assert_eq!(mentions.map(|ours| status(film(), ours)), [Status::Open, Status::Open, Status::Reached]);
    let reach = request(json!({"type": "reach", "utterances": ["I can give you a refund"]}));
    let ours =
        ["I don't think I can give you a refund.", "I'm not happy. By the way, I can give you a refund!"];
    assert_eq!(ours.map(|ours| status(reach.clone(), ours)), [Status::Open, Status::Reached]);
}

#[test]
fn a_bad_talk_request_names_its_field() {
    let cases = [
        (json!({"goal": {"type": "keywords", "keywords": []}}), "goal.keywords"),
        (json!({"goal": {"type": "keywords", "keywords": vec!["a"; 201]}}), "goal.keywords"),
        (json!({"goal": {"type": "keywords", "keywords": ["a", " "]}}), "goal.keywords[1]"),
        (json!({"goal": {"type": "keywords", "keywords": ["a"], "limit": 5}}), "goal.limit"),
        (
            json!({"goal": {"type": "keywords", "keywords": ["a"]}, "preferences": {"gain": 1}}),
            "preferences.gain",
        ),
        (
            json!({"goal": {"type": "keywords", "keywords": ["a"]}, "sampling": {"top_p": 0}}),
            "sampling.top_p",
        ),
        (json!({"goal": {"type": "reach"}}), "goal.utterances"),
        (
            json!({"goal": {"type": "recommend", "item": "Up", "domain": "movie", "profile": {"rejects": ["up"]}}}),
            "goal.item",
        ),
        (
            json!({"goal": {"type": "recommend", "item": "Up", "domain": "movie", "utterances": ["Try it"]}}),
            "goal.utterances[0]",
        ),
    ];
    for (request, field) in cases {
        assert_eq!(Request::from_json(&request.to_string()).unwrap_err().field.as_deref(), Some(field));
    }
}
