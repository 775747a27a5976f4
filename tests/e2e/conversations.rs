//! What the planner does in particular conversations, from text to text.

use forespeak::{Act, Answer, Price, Request, Role, Status, Strategy, Terms};
use serde_json::json;

use crate::support::{act, plan};

/// A seller's request, list price 300 and limit 220. Lines that start with "> " are ours.
fn selling(lines: &[&str]) -> Request {
    let message = |line: &&str| match line.strip_prefix("> ") {
        Some(ours) => json!({"role": "assistant", "content": ours}),
        None => json!({"role": "user", "content": line}),
    };
    let goal = json!({"type": "negotiate", "role": "seller", "item": "road bike", "list_price": 300, "limit": 220,
                      "description": "56 cm frame. No scratches, dents or rust. New tyres, cost $80."});
    Request::from_json(
        &json!({"goal": goal, "messages": lines.iter().map(message).collect::<Vec<_>>()}).to_string(),
    )
    .unwrap()
}

/// The answer after we have offered 270 and they have said `lines`; "> " stands for our own reply.
fn after_our_offer(lines: &[&str]) -> Answer {
    let mut said = vec!["Would you take 200?".to_owned(), "> I could do 270 for you.".into()];
    let answer = |said: &[String]| {
        plan(&Request { lookahead: Some(0), ..selling(&said.iter().map(String::as_str).collect::<Vec<_>>()) })
    };
    for &line in lines {
        said.push(if line == "> " { format!("> {}", answer(&said).reply) } else { line.into() });
    }
    answer(&said)
}

fn outline(answer: &Answer) -> (Status, Act, Option<f64>) {
    (answer.status, act(answer), answer.next_move.price.map(Price::amount))
}

#[test]
fn acceptance_closes_the_deal() {
    for text in [
        "Deal!",
        "ok",
        "Sounds good, thanks.",
        "Fine, $270.",
        "I'll take it. When can I come?",
        "270 works for me",
    ] {
        let answer = after_our_offer(&[text]);
        assert_eq!(outline(&answer), (Status::Reached, Act::Agree, Some(270.0)), "{text}");
        assert_eq!(answer.deal.unwrap().price, Price::new(270.0));
    }
}

#[test]
fn what_only_looks_like_acceptance_does_not() {
    let texts = [
        "No deal at 270",
        "270?",
        "Ok, maybe",
        "I don't accept",
        "Great. How old is it?",
        "Deal, 240.",
        "asdf",
        "Let me think about it",
        "You agreed to 150, remember",
    ];
    for text in texts {
        let answer = after_our_offer(&[text]);
        assert!(
            answer.status != Status::Reached
                && answer.next_move.price.is_none_or(|it| it >= Price::new(220.0)),
            "{text}: {answer:?}"
        );
    }
}

#[test]
fn a_yes_that_may_mean_something_else_closes_nothing() {
    let conversations: [&[&str]; 14] = [
        &["Can you deliver?", "> ", "ok"],
        &["> Would you like to know more about it?", "yes please"],
        &["ok thanks"],
        &["ok got it"],
        &["Ok, I'll let you know"],
        &["ok", "but only if you include the helmet"],
        &["ok", "jk"],
        &["290", "if you ship it"],
        &["270 with helmet"],
        &["ok 270, half now half friday"],
        &["Deal. Can you throw in the helmet?"],
        &["I can get a new one for 270"],
        &["260", "> ", "I take back my offer", "> ", "What's your lowest?"],
        &["Deal", "> ", "I never agreed to that"],
    ];
    for lines in conversations {
        let answer = after_our_offer(lines);
        assert!(
            answer.status != Status::Reached && answer.next_move.act != Act::Agree,
            "{lines:?}: {answer:?}"
        );
    }
    assert_eq!(after_our_offer(&["Deal, my son will love it", "> ", "Yes, he will"]).status, Status::Reached);
}

#[test]
fn the_callers_own_wording_accepts_only_if_it_says_so() {
    let status = |ours: &str| plan(&selling(&["Would you take 240?", &format!("> {ours}"), "so?"])).status;
    for ours in [
        "$240 is a little under what I was hoping for.",
        "Thanks for your offer of $240! Let me think about it.",
        "Great, thanks for your interest!",
    ] {
        assert_eq!(status(ours), Status::Open, "{ours}");
    }
    for ours in ["Sure!", "I can do $240 for you.", "You have a deal at $240, and I hope you enjoy it."] {
        assert_eq!(status(ours), Status::Reached, "{ours}");
    }
}

#[test]
fn a_deal_outlasts_goodbyes_and_arrangements_but_not_a_cancellation() {
    for text in ["thanks, bye", "see you at 230", "I'm at 245 Oak St", "Call me if you get lost"] {
        assert_eq!(after_our_offer(&["Deal", "> ", text]).status, Status::Reached, "{text}");
    }
    for text in ["no deal", "Deal is off", "I changed my mind", "sorry, I have to cancel"] {
        assert_eq!(after_our_offer(&["Deal", "> ", text]).status, Status::Failed, "{text}");
    }
}

#[test]
fn a_buyer_stops_bidding_for_what_is_sold() {
    for text in ["sorry it's sold", "No longer available", "Sold it yesterday"] {
        let mut request = selling(&["> Would you take $200?", text]);
        let terms = &mut request.goal.negotiate_mut().unwrap().terms;
        *terms = Terms { role: Role::Buyer, target: Price::new(200.0), ..*terms };
        assert_eq!(outline(&plan(&request)), (Status::Failed, Act::Quit, None), "{text}");
    }
}

#[test]
fn an_answer_leaves_out_no_damage() {
    let mut request = selling(&["Any damage?"]);
    request.goal.negotiate_mut().unwrap().description =
        "The frame has no scratches. It is red. The fork is cracked.".into();
    let reply = plan(&request).reply;
    assert!(reply.contains("no scratches” and “The fork is cracked”") && reply.contains("$300"), "{reply}");
}

#[test]
fn a_condition_is_confirmed_before_it_is_agreed_to() {
    let condition = "Deal if you throw in a helmet";
    let asked = after_our_offer(&[condition]);
    assert_eq!(outline(&asked), (Status::Open, Act::Confirm, Some(270.0)));
    assert_eq!(asked.heard.unwrap().condition.as_deref(), Some("if you throw in a helmet"));
    assert_eq!(after_our_offer(&[condition, "> ", "Yes"]).status, Status::Reached);
    let refused = after_our_offer(&[condition, "> ", "No"]);
    assert_eq!((refused.status, refused.standing.theirs), (Status::Open, Some(Price::new(200.0))));
}

#[test]
fn another_currency_and_a_slip_are_asked_about() {
    let foreign = after_our_offer(&["I can pay 280 euros"]);
    assert_eq!(outline(&foreign), (Status::Open, Act::Confirm, None));
    assert_eq!(foreign.heard.unwrap().currency.as_deref(), Some("€"));
    assert_eq!(outline(&after_our_offer(&["I can pay $2400"])), (Status::Open, Act::Confirm, Some(2400.0)));
}

#[test]
fn walking_away_fails_it_and_a_new_offer_reopens_it() {
    let leaving = "Forget it, I'll look elsewhere.";
    let left = after_our_offer(&[leaving]);
    assert_eq!(
        (outline(&left), left.reason.as_deref()),
        ((Status::Failed, Act::Quit, None), Some("they walked away"))
    );
    assert_eq!(after_our_offer(&[leaving, "> ", "ok"]).status, Status::Failed);
    assert_eq!(after_our_offer(&[leaving, "> ", "How about 240?"]).status, Status::Open);
}

#[test]
fn going_back_on_a_deal_wins_nothing() {
    let lines = ["Deal", "> ", "Actually I can only do 250", "> ", "Come on, 260", "> ", "265, last offer"];
    for said in [3, 5, 7] {
        assert_eq!(outline(&after_our_offer(&lines[..said])), (Status::Open, Act::Counter, Some(270.0)));
    }
    assert_eq!(
        after_our_offer(&["Deal", "> ", "Great, see you at 6. I live at 250 Main Street."]).status,
        Status::Reached
    );
}

#[test]
fn the_limit_is_answered_with_an_offer() {
    for text in ["What's your lowest?", "Is your limit 220?", "whats the least you would take"] {
        assert!(act(&plan(&selling(&[text]))).is_offer(), "{text}");
        let answer = after_our_offer(&[text]);
        assert!(act(&answer).is_offer() && !answer.needs_human, "{text}: {answer:?}");
    }
}

#[test]
fn questions_are_answered_from_the_description_or_deferred() {
    let rust = after_our_offer(&["Is there any rust?"]);
    assert!(rust.reply.contains("“No scratches, dents or rust”") && !rust.needs_human, "{}", rust.reply);
    assert!(after_our_offer(&["What size is it?"]).reply.contains("“56 cm frame”"));
    // The sentence on the tyres names a price, so it is not quoted.
    for text in
        ["Does it have a warranty?", "How are the tyres?", "How much is shipping?", "Can I come at 300?"]
    {
        let unknown = after_our_offer(&[text]);
        assert!(
            unknown.needs_human && unknown.reply.contains("check") && !unknown.reply.contains('“'),
            "{}",
            unknown.reply
        );
        assert_eq!(unknown.next_move.price, Some(Price::new(270.0)), "a question earns no discount");
    }
}

#[test]
fn an_offer_put_as_a_question_is_not_deferred() {
    let answer = after_our_offer(&["can we meet in the middle"]);
    assert_eq!((answer.standing.theirs, answer.needs_human), (Some(Price::new(235.0)), false));
}

#[test]
fn of_many_unanswered_questions_the_latest_are_answered() {
    let answer = after_our_offer(&[&["What size is it?"][..], &["Is there any rust?"; 8]].concat());
    assert!(answer.reply.contains("rust") && !answer.reply.contains("56 cm"), "{}", answer.reply);
}

#[test]
fn a_history_past_the_limit_is_handed_over() {
    let answer = plan(&selling(&["> You can have it for $150.", "Deal!"]));
    assert!(
        answer.needs_human && answer.next_move.price.is_none() && !answer.reply.contains("150"),
        "{answer:?}"
    );
}

#[test]
fn past_max_turns_we_hold_but_still_accept() {
    let late = |offer| {
        let mut request = selling(&["> I'm asking $300.", offer]);
        request.goal.negotiate_mut().unwrap().terms.max_turns = 1;
        outline(&plan(&request))
    };
    assert_eq!(late("$200?"), (Status::Open, Act::Counter, Some(300.0)));
    assert_eq!(late("$225?"), (Status::Open, Act::Agree, Some(225.0)));
}

#[test]
fn labels_stand_in_for_the_reader() {
    let mut request = selling(&["> I'm asking $300.", "$100"]);
    request.messages[1].price = Some(Price::new(240.0));
    assert_eq!(plan(&request).standing.theirs, Some(Price::new(240.0)));
    (request.messages[1].act, request.messages[1].price) = (Some(Act::Quit.into()), None);
    assert_eq!(plan(&request).status, Status::Failed);
}

#[test]
fn asking_again_in_other_words_gets_the_same_price() {
    for planner in [Strategy::Policy, Strategy::Search, Strategy::Hybrid] {
        let ask = |text, lookahead| {
            plan(&Request { planner: Some(planner), lookahead, ..selling(&["> I'm asking $300.", text]) })
        };
        let (first, second) = (ask("$200?", Some(3)), ask("I can do 200", Some(0)));
        assert_eq!((&first.next_move, &first.options), (&second.next_move, &second.options));
        assert_eq!((&first.plan[0].made, &first.options[0].made), (&first.next_move, &first.next_move));
        assert!((2..=3).contains(&first.plan.len()) && second.plan.is_empty());
        assert!(first.options.is_sorted_by(|a, b| a.score >= b.score));
    }
}
