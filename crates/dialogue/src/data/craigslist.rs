//! CraigslistBargain as PPDPP and DiffTOD ship it. In both, the system is the buyer.

use serde::Deserialize;
use serde_json::Value;

use super::{Dialogue, Utterance, case, from_record};
use crate::bargain::Role;
use crate::text::patterns;
use crate::{Act, Price};

#[derive(Deserialize)]
struct Record {
    item_name: String,
    seller_item_description: String,
    buyer_price: Price,
    seller_price: Price,
    dialog: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    speaker: Speaker,
    text: String,
    strategy: Act,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Speaker {
    Sys,
    Usr,
}

/// PPDPP's form: an object with a `dialog`.
pub(super) fn labelled(record: Value) -> Result<Dialogue, String> {
    let record: Record = from_record(record)?;
    let utterance = |line: Line| {
        let speaker = if matches!(line.speaker, Speaker::Sys) { Role::Buyer } else { Role::Seller };
        Utterance { act: Some(line.strategy.into()), ..Utterance::new(speaker, line.text) }
    };
    Ok(Dialogue {
        item: record.item_name,
        description: record.seller_item_description,
        case: case(record.seller_price, record.buyer_price)?,
        utterances: record.dialog.into_iter().map(utterance).collect(),
        ..Dialogue::default()
    })
}

/// DiffTOD's form: one text, whose header misspells "description" and swaps the two price labels.
pub(super) fn serialised(text: &str) -> Result<Dialogue, String> {
    patterns! {
        HEADER = r"(?s)^item decription: ?(.*)\nseller price: (\S+)\s*\nbuyer price: (\S+)(.*)";
        LINE = r"^\(strategy: (\S+)\) (system|user): ?(.*)";
    }
    let header = HEADER.captures(text).ok_or("`text` does not start with an item and two prices")?;
    let (_, [description, buyer_target, list_price, body]) = header.extract();
    let price =
        |amount: &str| Price::checked(amount.parse().map_err(|_| format!("{amount:?} is not a price"))?);
    let utterance = |line: &str| {
        let (_, [act, speaker, text]) =
            LINE.captures(line).ok_or_else(|| format!("{line:?} is not an utterance"))?.extract();
        let speaker = if speaker == "system" { Role::Buyer } else { Role::Seller };
        Ok(Utterance { act: Some(act.into()), ..Utterance::new(speaker, text.into()) })
    };
    Ok(Dialogue {
        item: String::new(),
        description: description.into(),
        case: case(price(list_price)?, price(buyer_target)?)?,
        utterances: body
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(utterance)
            .collect::<Result<_, String>>()?,
        ..Dialogue::default()
    })
}
