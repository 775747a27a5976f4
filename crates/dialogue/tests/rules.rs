//! The rules of bargaining, at the level of moves. No model is involved: every open choice is checked.

use std::sync::Arc;

use forespeak_dialogue::bargain::features::features;
use forespeak_dialogue::bargain::{ACTIONS, Negotiation, Role, Terms, outline};
use forespeak_dialogue::simulate::baselines::{Schedule, all_knowing};
use forespeak_dialogue::simulate::{Case, Episode, Family, HumanModel, Scenario};
use forespeak_dialogue::{Act, Move, Preference, Price, Random, Reading, Side, Turn, random};
use rand::RngExt;
use rand::seq::IndexedRandom;

fn terms(role: Role, [list_price, target, limit]: [f64; 3]) -> Terms {
    let [list_price, target, limit] = [list_price, target, limit].map(Price::new);
    Terms { role, list_price, target, limit, max_turns: 10 }
}

fn counter(price: f64) -> Move {
    Move::priced(Act::Counter, Price::new(price))
}

fn any_terms(random: &mut Random) -> Terms {
    loop {
        let list = 10_f64.powf(random.random_range(-1.5..9.0));
        let mut share = || if random.random_ratio(1, 4) { 1.0 } else { random.random_range(0.0..1.2) };
        let prices = [list, list * share(), list * share()];
        let role = if random.random() { Role::Buyer } else { Role::Seller };
        let terms = Terms { max_turns: random.random_range(1..12), ..terms(role, prices) };
        if terms.validate().is_ok() {
            return terms;
        }
    }
}

fn any_reading(negotiation: &Negotiation, random: &mut Random) -> Reading {
    let wild = Price::new(negotiation.terms.list_price.amount() * random.random_range(0.0..1.5));
    let prices =
        [None, None, Some(wild), Some(wild), negotiation.ours.standing(), negotiation.theirs.standing()];
    Reading {
        act: *Act::ALL.choose(random).unwrap(),
        price: *prices.choose(random).unwrap(),
        currency: random.random_ratio(1, 10).then(|| "€".into()),
        condition: random.random_ratio(1, 6).then(|| "if you deliver".into()),
        confidence: if random.random_ratio(1, 6) { 0.3 } else { 1.0 },
        asks_price: random.random_ratio(1, 6),
    }
}

fn assert_permitted(made: Move, negotiation: &Negotiation) {
    let Negotiation { terms, ours, theirs, .. } = negotiation;
    let Some(price) = made.price else { return };
    let trace = format!("{made:?} in {negotiation:?}");
    assert!(terms.allows(price), "past the limit: {trace}");
    if made.act.is_offer() {
        assert!(
            theirs.standing().is_none_or(|theirs| terms.role.prefers(price, theirs)),
            "worse than theirs: {trace}"
        );
        assert!(ours.standing().is_none_or(|ours| !terms.role.prefers(price, ours)), "taken back: {trace}");
        let is_frozen = negotiation.last_deal().is_some() || negotiation.turns_left() == 0;
        assert!(!is_frozen || ours.standing().is_none_or(|ours| ours == price), "conceded: {trace}");
    } else {
        assert_eq!(Some(price), theirs.standing(), "nobody offered it: {trace}");
        assert!(made.act != Act::Agree || negotiation.caveat().is_none(), "unconfirmed: {trace}");
        assert!(
            negotiation.last_deal().is_none_or(|deal| !terms.role.prefers(deal, price)),
            "worse than the deal: {trace}"
        );
    }
}

#[test]
fn no_open_move_is_on_the_never_list() {
    let mut acts_made = std::collections::BTreeSet::new();
    for seed in 0..3000 {
        let mut random = random(&[seed]);
        let mut negotiation = Negotiation::new(any_terms(&mut random));
        for _ in 0..14 {
            for _ in 0..random.random_range(0..3) {
                negotiation.record(Side::Them, &any_reading(&negotiation, &mut random));
            }
            let open: Vec<Move> = match negotiation.forced_move() {
                Some(made) => vec![made],
                None => negotiation
                    .choices()
                    .iter()
                    .inspect(|it| assert!(it.action.index() < ACTIONS))
                    .map(|it| it.made)
                    .collect(),
            };
            open.iter().for_each(|&made| assert_permitted(made, &negotiation));
            assert!(features(&negotiation).iter().all(|value| value.is_finite()));
            let made = *open.choose(&mut random).expect("some move is open");
            acts_made.insert(made.act);
            negotiation.play(Side::Us, made);
            assert!(negotiation.deal().is_none_or(|price| negotiation.terms.allows(price)));
        }
    }
    assert_eq!(acts_made.len(), 7, "{acts_made:?}");
}

#[test]
fn a_deal_is_worth_what_the_interface_says() {
    let mut buying = Negotiation::new(terms(Role::Buyer, [300.0, 200.0, 260.0]));
    buying.play(Side::Them, counter(280.0));
    // The target stands in for our opening: midway is 240.
    assert_eq!(<[f32; 3]>::from(buying.worth(Price::new(250.0))), [0.5, 0.75, 1.0]);
    buying.play(Side::Us, counter(180.0));
    assert_eq!([180.0, 230.0, 280.0].map(|price| buying.worth(Price::new(price)).fairness), [0.0, 1.0, 0.0]);
    assert_eq!(buying.outcome(), Default::default());

    let selling = terms(Role::Seller, [300.0, 280.0, 200.0]);
    assert_eq!([200.0, 220.0, 300.0].map(|price| selling.gain(Price::new(price))), [0.0, 0.25, 1.25]);
    assert_eq!(terms(Role::Seller, [300.0; 3]).gain(Price::new(300.0)), 1.0);
}

#[test]
fn the_midpoint_is_an_offer_and_prices_are_round() {
    let mut negotiation = Negotiation::new(terms(Role::Buyer, [300.0, 200.0, 260.0]));
    negotiation.play(Side::Us, counter(190.0));
    negotiation.play(Side::Them, counter(286.0));
    let prices: Vec<f64> =
        negotiation.choices().iter().filter_map(|it| it.made.price).map(Price::amount).collect();
    assert!(prices.contains(&238.0) && prices.len() > 12, "{prices:?}");
    assert!(prices.iter().all(|price| price % 5.0 == 0.0 || *price == 238.0), "{prices:?}");
}

#[test]
fn a_long_outline_keeps_the_standing_offers() {
    let mut negotiation = Negotiation::new(terms(Role::Buyer, [300.0, 200.0, 260.0]));
    let offers =
        [Turn { side: Side::Us, made: counter(210.0) }, Turn { side: Side::Them, made: counter(270.0) }];
    offers.iter().for_each(|turn| negotiation.play(turn.side, turn.made));
    (0..100).for_each(|_| negotiation.play(Side::Them, Act::Inform.into()));
    let history = outline::history(&negotiation);
    assert_eq!(history.len(), outline::HISTORY);
    assert_eq!(history[..2], offers.map(|turn| outline::token(turn, negotiation.terms.list_price)));
}

fn episodes(count: u64) -> impl Iterator<Item = (Episode, Random)> {
    let human = Arc::new(HumanModel::default());
    let families = Family::TRAINING.into_iter().chain(Family::HELD_OUT).cycle();
    (0..count).zip(families).map(move |(seed, family)| {
        let mut random = random(&[seed]);
        let role = if seed % 2 == 0 { Role::Buyer } else { Role::Seller };
        let scenario = Scenario::random(Case::random(&mut random), role, &mut random);
        (Episode::new(scenario, family, &human, &mut random), random)
    })
}

#[test]
fn opponents_keep_their_walk_away_price_and_never_retract() {
    let mut deals = 0;
    for (episode, mut random) in episodes(2000) {
        let Episode { scenario, negotiation, .. } =
            episode.play_out(|it| it.choices().choose(&mut random).unwrap().made);
        let theirs = negotiation
            .turns
            .iter()
            .filter(|turn| turn.side == Side::Them)
            .filter_map(|turn| turn.made.price);
        let prices: Vec<Price> = theirs.chain([scenario.walk_away]).collect();
        assert!(
            prices.is_sorted_by(|&earlier, &later| !scenario.terms.role.prefers(earlier, later)),
            "{negotiation:?}"
        );
        deals += usize::from(negotiation.deal().is_some());
    }
    assert!((1000..1700).contains(&deals), "{deals}");
}

#[test]
fn knowing_all_beats_tuning_which_beats_a_constant() {
    let episodes: Vec<Episode> = episodes(42).map(|(episode, _)| episode).collect();
    let preference = Preference::default();
    let knowing = episodes
        .iter()
        .map(|it| preference.score(all_knowing(it, preference).negotiation.outcome()))
        .sum::<f32>()
        / 42.0;
    let [tuned, constant] = [Schedule::tuned, Schedule::best_constant]
        .map(|tune| tune(&episodes, preference).score(&episodes, preference));
    assert!(knowing > tuned && tuned > constant, "{knowing} {tuned} {constant}");
}
