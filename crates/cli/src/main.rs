//! The `forespeak` command.

mod answerer;
mod bench;
mod cases;
mod chat;
mod doctor;
mod eval;
mod eval_drafts;
mod eval_play;
mod eval_replies;
mod export;
mod llm;
mod log_flags;
mod options;
mod plan;
mod score;
mod serve;
mod show;
mod train;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use forespeak_dialogue::data::DataError;
use forespeak_train::{BadInput, print_status};

/// Tensors come and go by the megabyte, and the system's allocator would hand each back to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status after bad input; other failures give 1.
const BAD_INPUT: u8 = 2;

/// A dialogue planner: picks the next move, shows the conversation that it expects, and words the reply.
#[derive(Parser)]
#[command(name = "forespeak", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: options::Common,
}

#[derive(Subcommand)]
enum Command {
    /// Answer one request, or a stream of them
    Plan(plan::Plan),
    /// Talk to the planner yourself
    Chat(chat::Chat),
    /// Serve the planner, an OpenAI-compatible proxy and the web page over HTTP
    Serve(serve::Serve),
    /// Train a model from a recipe or a task file
    Train(train::Train),
    /// Train PADPP beside its baselines and ablations, and compare them
    Study(train::Study),
    /// Score planners against scripted or LLM opponents, the reader against labels, a drafter, replies or subgoals
    Eval(Box<eval::Eval>),
    /// Audit a bot's logs: how true each reply is to the profile, history, knowledge and subgoal
    Score(score::Score),
    /// Turn a training run or a PyTorch checkpoint into a bundle
    Export(export::Export),
    /// Time the planner
    Bench(bench::Bench),
    /// Name the adapters, and check each kernel against its CPU twin
    Doctor(doctor::Doctor),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let result = match command {
        Command::Plan(command) => command.run(&common),
        Command::Chat(command) => command.run(&common),
        Command::Serve(command) => command.run(&common),
        Command::Completions { shell } => completions(shell),
        Command::Train(command) => command.run(&common),
        Command::Study(command) => command.run(&common),
        Command::Eval(command) => command.run(&common),
        Command::Score(command) => command.run(&common),
        Command::Export(command) => command.run(&common),
        Command::Bench(command) => command.run(&common),
        Command::Doctor(command) => command.run(&common),
    };
    result.unwrap_or_else(|error| {
        // Whoever was reading has had enough, as with `| head`.
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        print_status!(
            "error: {}",
            format!("{error:#}").lines().map(show::printable).collect::<Vec<_>>().join("\n")
        );
        if is_bad_input(&error) { BAD_INPUT.into() } else { ExitCode::FAILURE }
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "forespeak", &mut script);
    Ok(std::io::stdout().write_all(&script).map(|()| ExitCode::SUCCESS)?)
}

fn is_bad_input(error: &anyhow::Error) -> bool {
    let is_ours = match error.downcast_ref() {
        Some(forespeak::Error::Request(_)) => true,
        Some(forespeak::Error::Model(error)) => error.is_bad_input(),
        Some(forespeak::Error::Llm(error)) => error.is_bad_input(),
        None => {
            error.downcast_ref().is_some_and(forespeak_llm::Error::is_bad_input)
                || error.downcast_ref().is_some_and(forespeak_nn::Error::is_bad_input)
        }
    };
    is_ours
        || error.is::<BadInput>()
        || error.is::<DataError>()
        || error.is::<forespeak::task::TaskError>()
        || error.is::<forespeak::RequestError>()
}
