//! What a caller can look into: the search's tree, the reply's scores, and its own wordings.

use forespeak::{Bundle, DeviceChoice, Planner, Request, Strategy};
use pollster::block_on;
use serde_json::json;

use crate::support::{plan, root};

fn example(name: &str) -> Request {
    Request::from_json(&std::fs::read_to_string(root().join("examples").join(name)).unwrap()).unwrap()
}

#[test]
fn a_tree_has_the_options_at_its_root_and_changes_no_move() {
    for strategy in [Strategy::Search, Strategy::Hybrid] {
        let request = Request { planner: Some(strategy), ..example("bike.json") };
        let (plain, explained) = (plan(&request), plan(&Request { explain: true, ..request }));
        assert!(plain.tree.is_empty() && plain.consistency.is_none() && explained.consistency.is_some());
        assert_eq!(Vec::from_iter(explained.tree.iter().map(|it| it.option.clone())), plain.options);
        assert!(explained.tree.iter().map(|it| it.visits).sum::<usize>() >= 64);
        for branch in &explained.tree {
            assert!(branch.replies.is_sorted_by(|a, b| a.count >= b.count));
            assert!(branch.replies.iter().map(|it| it.count).sum::<usize>() <= branch.visits);
        }
        assert!(explained.tree.iter().flat_map(|it| &it.replies).any(|it| !it.moves.is_empty()));
    }
}

#[test]
fn a_callers_wording_is_sent_only_if_it_is_faithful() {
    let plain = plan(&example("bike.json"));
    let price = plain.next_move.price.unwrap();
    let [good, bad] = [format!("I could do ${price}."), "I could do $999.".into()];
    let answer = plan(&Request { wordings: vec![bad.clone(), good.clone()], ..example("bike.json") });
    assert_eq!((answer.reply, answer.worded_by), (good, Some("caller")));
    assert_eq!(Vec::from_iter(answer.candidates.iter().map(|it| it.faithful)), [true, false]);
    let answer = plan(&Request { wordings: vec![bad], ..example("bike.json") });
    assert_eq!((answer.reply, answer.worded_by), (plain.reply, Some("phrase book")));
}

#[test]
fn a_loaded_task_is_listed_with_a_goal_that_it_answers() {
    let mut planner = block_on(Planner::starter(DeviceChoice::Cpu)).unwrap();
    planner.load(&Bundle::open(&root().join("models/retention")).unwrap()).unwrap();
    let listed = planner.goal_types().unwrap();
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| &it.name)),
        ["keywords", "negotiate", "reach", "recommend", "retention"]
    );
    let request = json!({"goal": listed[4].example, "preferences": listed[4].preferences});
    assert_eq!(
        block_on(planner.plan(&Request::from_json(&request.to_string()).unwrap())).unwrap().options[0]
            .values
            .0
            .len(),
        3
    );
}

#[test]
fn no_bargaining_move_may_add_a_sign_or_a_term() {
    let fixed = |content: &str| {
        let goal =
            json!({"type": "negotiate", "role": "seller", "item": "desk", "list_price": 22, "limit": 22});
        Request::from_json(
            &json!({"goal": goal, "messages": [{"role": "user", "content": content}]}).to_string(),
        )
        .unwrap()
    };
    let is_sent = |request: &Request, text: &str| {
        plan(&Request { wordings: vec![text.into()], ..request.clone() }).candidates[0].faithful
    };
    let priced = fixed("What is your price?");
    assert!(is_sent(&priced, "My price is $22!"));
    for text in ["My price is 22¢.", "My price is -$22.", "My price is $22 🚚"] {
        assert!(!is_sent(&priced, text), "{text}");
    }
    let unpriced = fixed("Would you take $10?");
    let plain = plan(&unpriced);
    assert!(plain.next_move.price.is_none() && is_sent(&unpriced, &plain.reply));
    assert!(!is_sent(&unpriced, &format!("{} I will drive it to your house myself.", plain.reply)));
}
