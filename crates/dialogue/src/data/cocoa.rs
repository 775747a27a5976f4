//! CraigslistBargain as its authors recorded it: no act labels, but real offers and outcomes.

use serde::Deserialize;
use serde_json::Value;

use super::{Dialogue, Utterance, case, from_record};
use crate::bargain::Role;
use crate::{Act, Price};

#[derive(Deserialize)]
struct Record {
    scenario: Scenario,
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Scenario {
    kbs: [Knowledge; 2],
}

#[derive(Deserialize)]
struct Knowledge {
    personal: Personal,
    item: Item,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Personal {
    role: Role,
    target: Price,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Item {
    title: String,
    price: Price,
    description: Vec<String>,
}

#[derive(Deserialize)]
struct Event {
    agent: usize,
    action: Action,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Message,
    Offer,
    Accept,
    Reject,
    Quit,
}

pub(super) fn dialogue(record: Value) -> Result<Dialogue, String> {
    let Record { scenario: Scenario { kbs }, events } = from_record(record)?;
    let side = |role| {
        kbs.iter().find(|it| it.personal.role == role).ok_or("the scenario needs a buyer and a seller")
    };
    let (buyer, seller) = (side(Role::Buyer)?, side(Role::Seller)?);
    let utterance = |Event { agent, action, data }| {
        let speaker = kbs.get(agent).ok_or(format!("there is no agent {agent}"))?.personal.role;
        let act = match action {
            Action::Message => None,
            Action::Offer => Some(Act::Counter),
            Action::Accept => Some(Act::Agree),
            // Rejecting a submitted offer ended the task.
            Action::Reject | Action::Quit => Some(Act::Quit),
        };
        let price = data.get("price").and_then(Value::as_f64).map(Price::checked).transpose()?;
        Ok(Utterance {
            act: act.map(Into::into),
            price,
            ..Utterance::new(speaker, data.as_str().unwrap_or_default().into())
        })
    };
    Ok(Dialogue {
        item: seller.item.title.clone(),
        description: seller.item.description.join("\n"),
        case: case(seller.item.price, buyer.personal.target)?,
        utterances: events.into_iter().map(utterance).collect::<Result<_, String>>()?,
        ..Dialogue::default()
    })
}
