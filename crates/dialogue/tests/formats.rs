//! Requests and dialogue files.

use forespeak_dialogue::bargain::Role;
use forespeak_dialogue::data::{self, Dialogue, LogFormat};
use forespeak_dialogue::request::{Message, Request};
use forespeak_dialogue::{Act, Price, Side};
use serde_json::{Value, json};

fn parse_dialogues(text: &str) -> Result<Vec<Dialogue>, String> {
    data::parse_dialogues(text, &LogFormat::default())
}

fn request_with(pointer: &str, key: &str, value: Value) -> String {
    let mut request = json!({
        "goal": {"type": "negotiate", "role": "buyer", "item": "bike", "list_price": 300, "target": 200, "limit": 260},
        "preferences": {"gain": 1},
        "messages": [{"role": "user", "content": "Hi"}],
    });
    request.pointer_mut(pointer).unwrap()[key] = value;
    request.to_string()
}

#[test]
fn a_bad_request_names_its_field() {
    let many = Value::Array(vec![json!({"role": "user", "content": "Hi"}); 2001]);
    let cases = [
        ("", "preference", json!({}), "preference"),
        ("", "planner", json!("best"), "planner"),
        ("", "planner", json!(3), "planner"),
        ("", "lookahead", json!(-1), "lookahead"),
        ("", "draft", json!("yes"), "draft"),
        ("", "messages", many, "messages"),
        (
            "",
            "goal",
            json!({"type": "negotiate", "role": "seller", "item": "", "list_price": 9}),
            "goal.limit",
        ),
        ("/goal", "type", json!(5), "goal.type"),
        ("/messages/0", "act", json!("discount"), "messages[0].act"),
        ("/goal", "limt", json!(250), "goal.limt"),
        ("/goal", "limit", json!(-5), "goal.limit"),
        ("/goal", "limit", json!(150), "goal.limit"),
        ("/goal", "limit", json!("260"), "goal.limit"),
        ("/goal", "role", json!("seller"), "goal.limit"),
        ("/goal", "target", json!(400), "goal.target"),
        ("/goal", "target", Value::Null, "goal.target"),
        ("/goal", "list_price", json!(0), "goal.list_price"),
        ("/goal", "list_price", json!(1e300), "goal.list_price"),
        ("/goal", "max_turns", json!(201), "goal.max_turns"),
        ("/goal", "currency", json!("$100"), "goal.currency"),
        ("/preferences", "speed", json!(1), "preferences.speed"),
        ("/preferences", "deal", json!(-1), "preferences.deal"),
        ("/preferences", "gain", json!(0), "preferences"),
        ("/messages/0", "role", json!("buyer"), "messages[0].role"),
        ("/messages/0", "content", json!(5), "messages[0].content"),
        ("/messages/0", "content", Value::Null, "messages[0].content"),
        ("/messages/0", "price", json!(-1), "messages[0].price"),
        ("/messages/0", "pirce", json!(5), "messages[0].pirce"),
    ];
    for (pointer, key, value, field) in cases {
        let error = Request::from_json(&request_with(pointer, key, value)).unwrap_err();
        assert_eq!(error.field.as_deref(), Some(field), "{error}");
        assert!(!error.message.contains(" column "), "{error}");
    }
}

#[test]
fn a_chatbot_log_works_as_it_is() {
    let log = json!([
        {"role": "system", "content": "You are helpful."},
        {"role": "user", "name": "sam", "content": [{"type": "text", "text": "Hi."}, {"type": "image_url", "image_url": {}}, {"type": "text", "text": "$250?"}]},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "tool_call_id": "1", "content": "$10"},
        {"role": "assistant", "act": "counter", "price": 210},
    ]);
    let labelled = Message {
        act: Some(Act::Counter.into()),
        price: Some(Price::new(210.0)),
        ..Message::new(Side::Us, "")
    };
    let request = Request::from_json(&request_with("", "messages", log)).unwrap();
    assert_eq!(request.messages, [Message::new(Side::Them, "Hi.\n$250?"), labelled]);
}

#[test]
fn a_limit_is_never_rounded_past_itself() {
    let limit = |amount: f64| {
        Request::from_json(&request_with("/goal", "limit", json!(amount)))
            .unwrap()
            .goal
            .negotiate()
            .unwrap()
            .terms
            .limit
    };
    assert_eq!([233.339, 260.0 * 0.85, 200.1].map(limit), [233.33, 221.0, 200.1].map(Price::new));
}

#[test]
fn every_form_of_dialogue_file_gives_the_same_dialogue() {
    let party = |role, target| json!({"personal": {"Role": role, "Target": target}, "item": {"Title": "lamp", "Price": 30, "Description": ["Red", "Tall"]}});
    let forms = [
        json!({"item_name": "lamp", "seller_item_description": "Red\nTall", "buyer_price": 20, "seller_price": 30,
               "dialog": [{"speaker": "sys", "text": "25?", "strategy": "propose"}]}),
        json!({"text": "item decription: Red\nTall\nseller price: 20\nbuyer price: 30\n(strategy: propose) system: 25?\n"}),
        json!([{"scenario": {"kbs": [party("seller", 30), party("buyer", 20)]}, "events": [{"agent": 1, "action": "message", "data": "25?"}]}]),
        json!({"goal": {"type": "negotiate", "role": "buyer", "item": "lamp", "description": "Red\nTall", "list_price": 30, "target": 20, "limit": 26},
               "messages": [{"role": "assistant", "content": "25?"}]}),
    ];
    for form in forms {
        let [dialogue] = parse_dialogues(&form.to_string()).unwrap().try_into().unwrap();
        let case = dialogue.case.unwrap();
        assert_eq!(
            (case.list_price.amount(), case.buyer_target.amount(), dialogue.description.as_str()),
            (30.0, 20.0, "Red\nTall")
        );
        assert_eq!(
            dialogue.utterances.iter().map(|it| (it.speaker, it.text.as_str())).collect::<Vec<_>>(),
            [(Role::Buyer, "25?")]
        );
    }
}

#[test]
fn chat_logs_may_be_a_message_or_a_conversation_a_line() {
    let message = r#"{"role": "user", "content": "Hi"}"#;
    let lengths = |text: String| {
        parse_dialogues(&text).unwrap().iter().map(|it| it.utterances.len()).collect::<Vec<_>>()
    };
    assert_eq!(lengths(format!("{message}\n{message}\n")), [2]);
    assert_eq!(lengths(format!("[{message}, {message}]\r\n\r\n{{\"messages\": [{message}]}}")), [2, 1]);
    assert!(parse_dialogues(&format!("[{message}]\n{{\"turns\": []}}")).unwrap_err().starts_with("line 2"));
}

#[test]
fn a_log_reads_the_same_however_a_spreadsheet_saved_it() {
    let said = |text: &str| {
        let dialogues = parse_dialogues(text).unwrap().into_iter();
        dialogues
            .map(|it| (it.task_goal, it.utterances.iter().map(|it| it.message()).collect::<Vec<_>>()))
            .collect::<Vec<_>>()
    };
    let clean = said(
        r#"{"goal": {"can_pause": true}, "messages": [{"role": "user", "content": "Hi, \"you\"\nthere"}, {"role": "assistant", "content": "20", "act": "discount", "percent": 20}]}
        {"messages": [{"role": "user", "content": "Bye"}]}"#,
    );
    let saved = [
        "conversation,role,content,act,percent,goal.can_pause\n1,user,\"Hi, \"\"you\"\"\nthere\",,,true\n2,user,Bye\n1,assistant,20,discount,20,\n",
        "sep=;\r\nConversation;Role; Text ;Act;percent;goal.can_pause;;\r\n1;Customer;\"Hi, \"\"you\"\"\r\nthere\";;;TRUE;;\r\n1;Agent;20;Discount;20;;;\r\n;;;;;;;\r\n2;User;Bye;;;;;",
        "conversation_id\tspeaker\tmessage\tact\tpercent\tgoal.can_pause\n\na\tuser\t\"Hi, \"\"you\"\"\nthere\"\t\t\tTrue\na\tbot\t20\tdiscount\t20\t\nb\tuser\tBye\n",
    ];
    saved.iter().for_each(|text| assert_eq!(said(text), clean, "{text}"));
}
