//! `forespeak chat`.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use forespeak::bargain::Goal;
use forespeak::{Act, Message, Price, Request, Role, Side, Terms};
use forespeak_dialogue::data::read_text;
use forespeak_dialogue::random;
use forespeak_train::arena::Case;
use forespeak_train::print_status;

use crate::answerer::Answerer;
use crate::llm::LlmFlags;
use crate::options::{self, Common, RequestDefaults};
use crate::show;

#[derive(Args)]
pub(crate) struct Chat {
    /// A request with the planner's goal, and any messages to go on from [default: a road bike, or a made-up goal of the task]
    file: Option<PathBuf>,
    /// The planner's role in the default goal
    #[arg(long, default_value = "seller", conflicts_with = "file", value_name = "buyer|seller", value_parser = options::named::<Role>)]
    role: Role,
    /// Show what was heard, the plan and the options with each reply
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    defaults: RequestDefaults,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Chat {
    pub(crate) fn run(self, common: &Common) -> Result<ExitCode> {
        let mut answerer = Answerer::new(common, &self.llm)?;
        let given = self
            .file
            .as_deref()
            .map(read_text)
            .transpose()?
            .map(|text| Request::from_json(&text))
            .transpose()?;
        let task = common.task_in(&answerer.planner, given.as_ref().map(|it| it.goal.type_name()))?;
        let request = match given {
            Some(request) => request,
            None => match Case::made_up(&task, &mut random(&[common.seed.unwrap_or(0)]))? {
                Case::Listing { .. } => Request::new(road_bike(self.role)),
                Case::Goal(goal) => {
                    print_status!("The planner's goal is {}", show::printable(&goal.to_json().to_string()));
                    Request::new(goal)
                }
            },
        };
        answerer.planner.read(&request)?;
        let mut request = self.defaults.fill(request, common);
        // A draft is only of use if it is shown.
        let explain = self.explain || request.draft == Some(true);
        if !explain {
            request.lookahead = Some(0);
        }
        if let Some(Goal { item, currency, terms, .. }) = request.goal.negotiate() {
            let (role, price) = (terms.role.other(), currency.write(terms.list_price));
            print_status!("You are the {role} of: {}, listed at {price}.", show::printable(item));
        }
        print_status!("End with Ctrl-D.\n");

        let mut out = io::stdout().lock();
        for Message { side, text, .. } in &request.messages {
            writeln!(out, "{}{}", label(*side), show::printable(text))?;
        }
        let mut is_our_turn = request
            .messages
            .last()
            .map_or(task.opener != Some(Side::Them), |message| message.side == Side::Them);
        let mut last_outcome = None;
        loop {
            if is_our_turn {
                let answer = answerer.answer(&request, true)?;
                writeln!(out, "{}{}", label(Side::Us), show::printable(&answer.reply))?;
                let accepted = answer.next_move.price.filter(|_| answer.next_move.act == Act::Agree);
                let outcome = accepted
                    .map(|price| format!("deal at {}", show::price(price, &request.goal)))
                    .or(show::outcome(&answer, &request.goal));
                if explain {
                    print_status!("\n{}\n", show::answer(&answer, &request.goal, &answerer.planner));
                } else if let Some(outcome) = outcome.as_ref().filter(|_| outcome != last_outcome) {
                    writeln!(out, "[{outcome}]")?;
                }
                last_outcome = outcome;
                request.messages.push(answer.next_move.message(answer.reply));
            }
            let Some(line) = prompt(&mut out)? else { return Ok(answerer.exit_code()) };
            is_our_turn = !line.is_empty();
            request.messages.extend(is_our_turn.then(|| Message::new(Side::Them, line)));
        }
    }
}

fn label(side: Side) -> &'static str {
    if side == Side::Us { "forespeak> " } else { "you> " }
}

/// The next line that the user types; none at the end of input.
fn prompt(out: &mut impl Write) -> Result<Option<String>> {
    write!(out, "{}", label(Side::Them))?;
    out.flush()?;
    let line = io::stdin().lock().split(b'\n').next().transpose()?;
    let line = line.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
    // A terminal has echoed the line already; a pipe has not.
    if line.is_none() || !io::stdin().is_terminal() {
        writeln!(out, "{}", show::printable(line.as_deref().unwrap_or_default()))?;
    }
    Ok(line)
}

/// The goal of a chat or a benchmark that names none.
pub(crate) fn road_bike(role: Role) -> Goal {
    let (target, limit) = if role == Role::Buyer { (200.0, 260.0) } else { (300.0, 220.0) };
    let [list_price, target, limit] = [300.0, target, limit].map(Price::new);
    Goal {
        item: "road bike".into(),
        description: "56 cm aluminium frame. New tyres. A few scratches on the top tube. Pick-up only."
            .into(),
        currency: Default::default(),
        terms: Terms { role, list_price, target, limit, max_turns: Terms::DEFAULT_TURNS },
    }
}
