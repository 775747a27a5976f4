//! The model card.

use crate::Training;

/// The card of a model for goals of `goal_type`. `parts` has a line for each part, and `terms` are
/// those of its data.
pub(crate) fn card(
    training: &Training,
    goal_type: &str,
    parts: &[(&str, String)],
    opponents: &[String],
    terms: &[&str],
) -> String {
    let Training { recipe, command, cast, .. } = training;
    let rows: String = parts.iter().map(|(part, training)| format!("| {part} | {training} |\n")).collect();
    let player = cast
        .roles
        .user
        .as_ref()
        .map(|it| format!(", played by {}", it.model().unwrap_or("an LLM")))
        .unwrap_or_default();
    let met = if opponents.is_empty() {
        String::new()
    } else {
        format!("Simulated opponents: {}{player}. ", opponents.join(", "))
    };
    paragraphs([
        format!("# {}", if recipe.name.is_empty() { goal_type } else { &recipe.name }),
        format!(
            "A Forespeak model for `{goal_type}` goals, trained by `{command}` with seed {}.",
            recipe.seed
        ),
        terms.join(" "),
        format!("| Part | Training |\n|---|---|\n{}", rows.trim_end()),
        format!("{met}`forespeak eval --model DIR` scores it."),
        recipe.credits.trim().into(),
    ])
}

/// A card from its paragraphs, less the empty ones.
pub(crate) fn paragraphs(paragraphs: impl IntoIterator<Item = String>) -> String {
    paragraphs.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}
