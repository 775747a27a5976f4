//! End-to-end tests, in one program so that it is linked once.

mod command_line;
mod consistency;
mod conversations;
mod drafter_training;
mod drafts;
mod encoders;
mod evaluation;
mod explaining;
mod export;
mod kernels;
mod language_models;
mod llm;
mod mock;
mod never;
mod preferences;
mod real_data;
mod replier_training;
mod replies;
mod server;
mod subgoals;
mod support;
mod talks;
mod tasks;
mod training;
