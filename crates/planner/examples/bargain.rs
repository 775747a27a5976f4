//! Sells a bike to a scripted buyer: `cargo run --release --package forespeak --example bargain`.

use forespeak::{DeviceChoice, Error, Message, Planner, Request, Side, Status};

const GOAL: &str = r#"{"goal": {"type": "negotiate", "role": "seller", "item": "road bike", "list_price": 300, "limit": 220}}"#;

async fn bargain() -> Result<Status, Error> {
    let planner = Planner::starter(DeviceChoice::Auto).await?;
    let mut request = Request::from_json(GOAL)?;
    for text in ["Would you take $180?", "I can go to $230.", "Deal!"] {
        request.messages.push(Message::new(Side::Them, text));
        let answer = planner.plan(&request).await?;
        println!("> {text}\n{}", answer.reply);
        request.messages.push(answer.next_move.message(answer.reply));
    }
    Ok(planner.plan(&request).await?.status)
}

fn main() -> Result<(), Error> {
    println!("{:?}", pollster::block_on(bargain())?);
    Ok(())
}

#[test]
fn it_reaches_a_deal() {
    assert_eq!(pollster::block_on(bargain()).unwrap(), Status::Reached);
}
