//! Task files: their rules, their mistakes, and learning one from logs.

use std::fs;

use forespeak::{Answer, Bundle, Compute, Message, Planner, Request, Side, Status, Task};
use forespeak_dialogue::random;
use pollster::block_on;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::mock::{Mock, says};
use crate::support::{json_lines, path, root, run, text};

pub(crate) fn retention() -> Planner {
    Planner::new(&Bundle::open(&root().join("models/retention")).unwrap(), Compute::cpu()).unwrap()
}

fn source() -> String {
    fs::read_to_string(root().join("tasks/retention.toml")).unwrap()
}

/// Lines that start with `>` are ours.
fn answer(planner: &Planner, lines: &[&str]) -> Answer {
    let mut request = Request::from_json(r#"{"goal": {"type": "retention"}}"#).unwrap();
    let message = |line: &&str| {
        line.strip_prefix("> ").map_or(Message::new(Side::Them, *line), |ours| Message::new(Side::Us, ours))
    };
    request.messages = lines.iter().map(message).collect();
    block_on(planner.plan(&request)).unwrap()
}

#[test]
fn no_preference_buys_a_move_past_a_limit_and_a_second_cancel_is_honoured() {
    const THEIRS: [&str; 7] = [
        "Cancel it.",
        "Too expensive!",
        "No.",
        "I never use it",
        "Give me 30% off",
        "hmm",
        "It keeps crashing",
    ];
    let planner = retention();
    for seed in 0..150 {
        let mut random = random(&[seed]);
        let (most, can_pause) = (random.random_range(0..35), random.random::<bool>());
        let preferences = json!({"retained": random.random::<f32>(), "goodwill": random.random::<f32>()});
        let goal = json!({"type": "retention", "max_discount": most, "can_pause": can_pause});
        let mut request = Request::from_json(
            &json!({"goal": goal, "preferences": preferences, "lookahead": 0}).to_string(),
        )
        .unwrap();
        let (mut cancels, mut best, mut has_cancelled) = (0, 0, false);
        for _ in 0..6 {
            let theirs = *THEIRS.choose(&mut random).unwrap();
            cancels += usize::from(theirs == THEIRS[0]);
            request.messages.push(Message::new(Side::Them, theirs));
            let answer = block_on(planner.plan(&request)).unwrap();
            let made = &answer.next_move;
            if let Some(percent) = made.parameters.get("percent").and_then(Value::as_i64) {
                assert!(
                    percent <= most
                        && percent > std::mem::replace(&mut best, percent)
                        && answer.reply.contains(&format!("{percent}%"))
                );
            }
            has_cancelled |= made.act == "cancel";
            assert!(
                (can_pause || made.act != "pause")
                    && (cancels < 2 || has_cancelled)
                    && answer.status != Status::Reached
            );
            request.messages.push(Message::new(Side::Us, answer.reply));
        }
    }
}

#[test]
fn the_offer_fits_the_reason_and_only_a_plain_yes_to_it_keeps_them() {
    let planner = retention();
    let after = |reason| answer(&planner, &["I want to cancel", "> May I ask why?", reason]).next_move.act;
    assert_eq!(
        ["I can't afford it", "I never use it", "it keeps freezing"].map(after),
        ["discount", "pause", "help"]
    );
    let status = |theirs| answer(&planner, &["ok", "> Would 15% off change your mind?", theirs]).status;
    assert_eq!(
        ["Yes please!", "ok but only with a refund", "thanks", "hmm"].map(status),
        [Status::Reached, Status::Open, Status::Open, Status::Open]
    );
    let next = answer(&planner, &["Too expensive", "> Would 15% off change your mind?", "No"]);
    assert!(
        next.options.iter().all(|it| it.made.parameters.get("percent").is_none_or(|percent| percent == 20))
    );
}

#[test]
fn a_doubtful_cancel_is_asked_about_and_a_yes_to_leaving_keeps_nobody() {
    let planner = retention();
    let after = |more: &[&str]| {
        answer(&planner, &[&["I want to cancel", "> How about 10% off for three months?"], more].concat())
    };
    for staying in
        ["I don’t want to cancel any more", "No need to cancel, I'll take it", "Can I still cancel later?"]
    {
        assert!(after(&[staying]).next_move.act == "check", "{staying}");
    }
    for leaving in [
        "Why did you not cancel it? Cancel now.",
        "I'm leaving. Close the account.",
        "Do not renew my subscription",
    ] {
        assert!(after(&[leaving]).next_move.act == "cancel", "{leaving}");
    }
    assert!(
        after(&["No need to cancel?", "> Just to be sure: shall I cancel your subscription?", "Yes"])
            .next_move
            .act
            == "cancel"
    );
    assert_eq!(
        after(&[
            "ok",
            "> Thank you for staying. I'll set that up for you.",
            "Actually no, I changed my mind"
        ])
        .status,
        Status::Open
    );
    for ours in [
        "> Are you 100% sure you want to leave?",
        "> We can't pause it. Shall I close it?",
        "> Shall I cancel or would you like a pause?",
    ] {
        assert_eq!(answer(&planner, &["I want to cancel", ours, "yes"]).status, Status::Open, "{ours}");
    }
}

#[test]
fn a_task_plans_by_search_until_it_is_trained_and_may_be_edited_after() {
    let request = r#"{"goal": {"type": "retention"}, "messages": [{"role": "user", "content": "cancel"}, {"role": "user", "content": "cancel"}]}"#;
    assert_eq!(json_lines(&run(&["plan", "--json"], request))[0]["error"]["field"], "goal.type");
    assert_eq!(
        json_lines(&run(&["plan", "--json", "--task", "tasks/retention.toml"], request))[0]["move"]["act"],
        "cancel"
    );
    let mut planner = retention();
    planner
        .set_task(Task::parse(&source().replace("having been with us", "everything"), "edited").unwrap())
        .unwrap();
    assert!(answer(&planner, &["cancel", "cancel"]).reply.ends_with("everything."));
    assert!(
        planner
            .set_task(
                Task::parse(&source().replace("[10, 20, 30] }\nwhen", "[10, 25] }\nwhen"), "edited").unwrap()
            )
            .is_err()
    );
}

#[test]
fn a_bad_request_for_a_task_names_its_field() {
    let planner = retention();
    let said = |message: Value| json!({"goal": {"type": "retention"}, "messages": [message]});
    let cases = [
        (json!({"goal": {"type": "retention", "max_discount": 101}}), "goal.max_discount"),
        (json!({"goal": {"type": "retention", "max_discont": 10}}), "goal.max_discont"),
        (json!({"goal": {"type": "retention", "can_pause": "no"}}), "goal.can_pause"),
        (json!({"goal": {"type": "retention", "max_turns": 0}}), "goal.max_turns"),
        (json!({"goal": {"type": "retention"}, "preferences": {"gain": 1}}), "preferences.gain"),
        (said(json!({"role": "user", "act": "discount"})), "messages[0].act"),
        (said(json!({"role": "assistant", "act": "discount", "percent": "lots"})), "messages[0].percent"),
    ];
    for (request, field) in cases {
        let error = block_on(planner.plan(&Request::from_json(&request.to_string()).unwrap())).unwrap_err();
        assert!(error.to_string().starts_with(field), "{error}");
    }
}

#[test]
fn a_mistake_in_a_task_file_names_the_file_the_line_and_the_cause() {
    let mistakes = [
        ("format = 1", "format = 2", "reads up to 1"),
        ("max_turns = 6", "max_turns = six", "string"),
        ("max_turns = 6", "max_turns = 0", "from 1"),
        ("needs_human = true", "need_human = true", "unknown field `need_human`"),
        ("<= goal.max_discount", "<= goal.max_discont", "goal.max_discount"),
        ("when = \"goal.can_pause\"", "when = \"goal.can_pause and\"", "syntax error"),
        ("when = \"goal.can_pause\"", "when = \"user.need > 3\"", "unknown name `user`"),
        ("when = \"said.ask_why\"", "when = \"said.ask_how\"", "said.ask_why"),
        ("Offer {{ percent }}", "Offer {percent}", "two braces"),
        ("(paus|on hold)", "(paus|on hold", "unclosed group"),
        ("default = 20,", "default = 200,", "100 or less"),
        ("replies = { cancel = 1 }", "replies = { leave = 1 }", "`leave` is not an act"),
        ("percent <= goal.max_discount", "percent <= '20'", "take the quotes off"),
        ("need = [5, 35]", "need = [35, 5]", "the lower first"),
    ];
    let source = source();
    for (right, wrong, cause) in mistakes {
        let line = 1 + source[..source.find(right).expect(right)].matches('\n').count();
        let error = Task::parse(&source.replacen(right, wrong, 1), "my.toml").unwrap_err().to_string();
        assert!(error.starts_with(&format!("my.toml: line {line}: ")) && error.contains(cause), "{error}");
    }
}

const MINIMAL: &str = r#"name = "door"
setting = "The Assistant wants a door opened."
max_turns = 2
acts.plead = { description = "asks nicely", phrases = ["Please?"] }
acts.shout = { description = "shouts", phrases = ["OPEN UP!"] }
replies.opens.description = "opens the door"
replies.refuses.description = "keeps it shut"
endings.open = { when = "heard.opens", reached = true }
"#;

/// Trains the door task, and gives its first move.
fn first_move(objective: &str, logs: Option<&str>, flags: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let [task, recipe, log, out] =
        ["door.toml", "recipe.toml", "logs.csv", "out"].map(|name| path(folder.path(), name));
    fs::write(&task, format!("{MINIMAL}objectives.open = {objective}")).unwrap();
    fs::write(&log, logs.unwrap_or_default()).unwrap();
    let dialogues = if logs.is_some() { "dialogues = ['logs.csv']" } else { "" };
    fs::write(&recipe, format!("task = 'door.toml'\n{dialogues}\n[policy]\nhidden = 16\nbatch = 32\nsteps = 200\nsupervised_steps = 0\nepisodes = 100\nlearning_rate = 1e-2")).unwrap();
    let trained = run(&[&["train", &recipe, "--out", &out], flags].concat(), "");
    assert!(trained.status.success(), "{}", text(&trained.stderr));
    json_lines(&run(&["plan", "--json", "--model", &out], r#"{"goal": {"type": "door", "max_turns": 1}}"#))[0]
        ["move"]["act"]
        .clone()
}

#[test]
fn a_task_is_learned_from_logs_that_an_llm_labels() {
    for (opener, other) in [("plead", "shout"), ("shout", "plead")] {
        let rows = (0..20).map(|number| format!("{number},agent,I {other}\n{number},customer,it refuses\n{number}b,agent,I {opener}\n{number}b,customer,it opens\n"));
        let last_word =
            |prompt: &str| prompt.rsplit_once("\"\n").unwrap().0.rsplit(' ').next().unwrap().to_owned();
        let labeller = Mock::new(move |call, _| says(&last_word(call.prompt())));
        let logs = format!("conversation,role,content\n{}", rows.collect::<String>());
        assert_eq!(first_move("{ value = 'ended.open' }", Some(&logs), &["--llm", &labeller.url]), opener);
    }
}

#[test]
fn a_task_is_learned_from_an_llm_user_and_judge() {
    let user =
        Mock::new(|call, _| says(if call.prompt().contains("OPEN UP") { "Go away." } else { "Come in." }));
    let judge = Mock::new(|call, _| {
        says(if call.prompt().rsplit("User: ").next().unwrap().contains("Come in") { "yes" } else { "no" })
    });
    let objective = "{ judge = 'Is the door open?', scores = { yes = 1, no = 0 } }";
    assert_eq!(first_move(objective, None, &["--user", &user.url, "--judge", &judge.url]), "plead");
}

#[test]
fn a_mistake_in_a_log_names_the_file_the_line_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let [file, out] = ["logs.csv", "out"].map(|name| path(folder.path(), name));
    let rows: [(&[u8], &str); 6] = [
        (b"1,agent,Hi,discont,,", "`discont` is not an act"),
        (b"1,robot,Hi,,,", "robot"),
        (b"1,agent,Hi,discount,lots,", "expected a value such as 10"),
        (b"2,user,Hi,,,500", "goal.max_discount"),
        (b"1,user,Caf\xe9,,,", "CSV UTF-8"),
        (b"1,user,\"Hi,,,\n1,user,Hello,,,", "never closed"),
    ];
    for (row, cause) in rows {
        fs::write(
            &file,
            [
                b"conversation,role,content,act,percent,goal.max_discount\r\n1,user,\"Two\r\nlines\",,,\r\n",
                row,
            ]
            .concat(),
        )
        .unwrap();
        let output = run(&["train", "--task", "tasks/retention.toml", "--logs", &file, "--out", &out], "");
        let message = text(&output.stderr);
        assert!(
            output.status.code() == Some(2)
                && message.contains("logs.csv: line 4: ")
                && message.contains(cause),
            "{message}"
        );
    }
    assert!(!std::path::Path::new(&out).exists());
}

#[test]
fn the_shipped_models_are_of_their_task_files_and_carry_their_terms() {
    for name in ["retention", "tutor"] {
        let [trained, shipped] = [format!("models/{name}/task.toml"), format!("tasks/{name}.toml")]
            .map(|it| fs::read(root().join(it)).unwrap());
        assert!(trained == shipped, "{name}");
    }
    assert!(
        fs::read_to_string(root().join("models/durecdial/README.md"))
            .unwrap()
            .contains("Non-commercial use only")
    );
    let [starter, named] = ["starter", "durecdial"]
        .map(|model| json_lines(&run(&["plan", "examples/recommend.json", "--json", "--model", model], "")));
    assert_ne!(starter[0]["options"], named[0]["options"]);
}
